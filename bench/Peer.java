// Fits MALLET's LDA on one thread. bench/peer.R starts it, in a folder with counts.mtx.
import cc.mallet.topics.ParallelTopicModel;
import cc.mallet.types.Alphabet;
import cc.mallet.types.FeatureSequence;
import cc.mallet.types.Instance;
import cc.mallet.types.InstanceList;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Iterator;
import java.util.logging.Level;

public class Peer {
  static InstanceList read(Path file) throws IOException {
    Iterator<int[]> lines =
        Files.lines(file)
            .filter(line -> !line.startsWith("%"))
            .map(line -> Arrays.stream(line.split(" ")).mapToInt(Integer::parseInt).toArray())
            .iterator();
    int[] size = lines.next();
    Alphabet words = new Alphabet();
    for (int i = 0; i < size[0]; i++) words.lookupIndex("w" + i);
    FeatureSequence[] texts = new FeatureSequence[size[1]];
    Arrays.setAll(texts, j -> new FeatureSequence(words));
    lines.forEachRemaining(cell -> {
      for (int token = 0; token < cell[2]; token++) texts[cell[1] - 1].add(cell[0] - 1);
    });
    InstanceList documents = new InstanceList(words, null);
    for (FeatureSequence text : texts) documents.add(new Instance(text, null, null, null));
    return documents;
  }

  static void write(Path file, double[] values) throws IOException {
    ByteBuffer bytes = ByteBuffer.allocate(8 * values.length).order(ByteOrder.nativeOrder());
    bytes.asDoubleBuffer().put(values);
    Files.write(file, bytes.array());
  }

  public static void main(String[] arguments) throws IOException {
    Path folder = Path.of(arguments[0]);
    int rank = Integer.parseInt(arguments[2]);
    InstanceList documents = read(folder.resolve("counts.mtx"));
    ParallelTopicModel.logger.setLevel(Level.WARNING);
    ParallelTopicModel model = new ParallelTopicModel(rank, 0.25 * rank, 0.1);
    model.setNumIterations(Integer.parseInt(arguments[3]));
    model.setRandomSeed(1);
    model.setOptimizeInterval(0);
    model.setTopicDisplay(0, 0);
    model.printLogLikelihood = false;

    // The time of this thread leaves out Java's compiler and collector.
    long start = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
    model.addInstances(documents);
    model.estimate();
    System.out.println(1e-9 * (ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() - start));

    double[] w = new double[rank * model.numTypes];
    double[] h = new double[rank * documents.size()];
    for (int j = 0; j < documents.size(); j++) {
      FeatureSequence text = (FeatureSequence) documents.get(j).getData();
      int[] topics = model.data.get(j).topicSequence.getFeatures();
      for (int token = 0; token < text.getLength(); token++) {
        w[topics[token] * model.numTypes + text.getIndexAtPosition(token)]++;
        h[j * rank + topics[token]]++;
      }
    }
    write(folder.resolve("w.bin"), w);
    write(folder.resolve("h.bin"), h);
  }
}

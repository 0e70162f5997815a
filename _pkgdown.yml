destination: build/site
template:
  bootstrap: 5

reference:
  - title: Counts
    contents: [read_counts, as_counts, write_shards, austen]
  - title: Fitting
    contents: [bnmf, bnmf_consensus, bnmf_prior, bnmf_control, neighbour_graph, bnmf_devices, predict.bnmf_fit]
  - title: Looking at a fit
    contents:
      [summary.bnmf_fit, top_features, plot.bnmf_fit, tidy.bnmf_fit, fitted.bnmf_fit,
       residuals.bnmf_fit, logLik.bnmf_fit]
  - title: Findings
    contents:
      [component_markers, plot.bnmf_markers, component_effects, plot.bnmf_effects,
       anova.bnmf_effects, component_counts, merge_components, component_quality, add_reduction]
  - title: Catalogues
    contents: [attribute_counts, predict.bnmf_attribution, label_profiles, match_components]
  - title: Uncertainty
    contents: [credible_intervals]
  - title: How many components
    contents: [select_rank, plot.bnmf_rank, count_spectrum, log_evidence, split_counts]
  - title: Allocations
    contents: [bld, log_joint]
  - title: Prediction
    contents: [bnmf_supervised, predict.bnmf_supervised, kernel_svm, predict.bnmf_svm, kernel_matrix]
  - title: Simulation
    contents: [simulate_counts, rng, rng_uniform]
  - title: Other solvers
    contents: [nmf_beta, tridiag_eigen]

// R opens a cluster's sockets so that the end of a message above 4 kB waits 40 ms for an
// acknowledgement, in each direction. Its option "no-delay" cannot reach those that are open.
#ifndef _WIN32
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/select.h>
#include <sys/socket.h>
#endif

#include "r/bridge.h"

namespace bnmf::r {
namespace {

#ifndef _WIN32
// By getsockname() or getpeername(). R's sockets are all IPv4.
template <class GetName>
bool has_port(GetName get_name, int descriptor, int port) {
  sockaddr_in address{};
  socklen_t size = sizeof(address);
  return get_name(descriptor, reinterpret_cast<sockaddr*>(&address), &size) == 0 &&
         address.sin_family == AF_INET && ntohs(address.sin_port) == port;
}
#endif

// Turns that wait off on this process's sockets that have `port` at either end, and counts them.
List send_promptly([[maybe_unused]] const List& arguments, Watch& /*watch*/) {
  int changed = 0;
#ifndef _WIN32
  const int port = field<int>(arguments, "port");
  const int on = 1;
  for (int descriptor = 0; descriptor < FD_SETSIZE; ++descriptor) {
    if ((has_port(getsockname, descriptor, port) || has_port(getpeername, descriptor, port)) &&
        setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) == 0) {
      ++changed;
    }
  }
#endif
  return List::create(Named("sockets") = changed);
}

const Routines kRoutines{{"send_promptly", send_promptly}};

}  // namespace
}  // namespace bnmf::r

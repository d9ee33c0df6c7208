#include "channel/launcher_socket.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "common/text.hpp"

namespace cuvet {
namespace {

Descriptor socket_in(const std::string& folder, decltype(&connect) attach) {
  // Named through a descriptor, because a socket's path must be short and TMPDIR need not be.
  const Descriptor directory(open(folder.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!directory) return Descriptor();
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  text("/proc/self/fd/{}/socket", directory.get()).copy(address.sun_path, sizeof address.sun_path - 1);
  Descriptor result(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (result && attach(result.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0) return result;
  return Descriptor();
}

}  // namespace

Descriptor listen_in(const std::string& folder) {
  Descriptor result = socket_in(folder, bind);
  return result && listen(result.get(), SOMAXCONN) == 0 ? std::move(result) : Descriptor();
}

Descriptor connect_in(const std::string& folder) { return socket_in(folder, connect); }

}  // namespace cuvet

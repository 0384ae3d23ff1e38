// dsh-world: does all that the model does to files and processes, inside the sandbox. Only dsh runs it.
//
//   dsh-world serve | serve-confined       answers plugins/world/protocol.h on its standard streams
//   dsh-world confine [OPTION]... -- CMD   restricts itself and becomes CMD, or refuses
//   dsh-world keep CMD                     runs CMD, and ends all of it when descriptor 3 has input or closes
//   dsh-world markdown SIZE                turns SIZE bytes of HTML on descriptor 3 into Markdown
//   dsh-world schema                       answers plugins/schema/protocol.h on its standard streams
//   dsh-world check                        exits with 0, to show that a sandbox can start a program
#include <charconv>

#include "base/os/confine.h"
#include "base/os/keeper.h"
#include "base/os/system.h"
#include "base/os/tcp.h"
#include "programs/dsh-world/checkpoints.h"
#include "programs/dsh-world/commands.h"
#include "programs/dsh-world/files.h"
#include "programs/dsh-world/markdown.h"
#include "programs/dsh-world/schemas.h"
#include "programs/dsh-world/terminals.h"

namespace dsh::world {
namespace {

void serve_sockets(RpcPeer& peer, const os::Fd& channel) {
  peer.serve<MakeSocket>([&channel](MakeSocket request, std::string /*bytes*/) -> RpcPeer::Replied<MakeSocket> {
    const os::Fd socket = co_await os::make_tcp_socket(request.ipv6 ? os::IpVersion::v6 : os::IpVersion::v4);
    co_await os::send_fds(channel, std::array{socket.get()}, "+");
    co_return {};
  });
}

Task<> answer_host(os::Supervisor& supervisor) {
  const os::Fd socket_channel(3);
  os::Pipe channel = os::take_standard_streams();
  RpcPeer peer(std::move(channel.read), std::move(channel.write));
  Auditor auditor(peer, supervisor);
  serve_sockets(peer, socket_channel);
  serve_files(peer, auditor);
  serve_checkpoints(peer, auditor);
  Commands commands(peer, supervisor);
  Terminals terminals(peer, supervisor);
  co_await peer.until_closed();
  supervisor.end_all();
  auditor.finish();
  co_await peer.join();
  co_await commands.join();
  co_await terminals.join();
}

Result<> serve(bool confined) {
  os::Supervisor supervisor = DSH_TRY(os::Supervisor::start(confined));
  return run_loop(answer_host(supervisor));
}

Result<> confine(std::span<const std::string> words) {
  os::Confinement confinement;
  int max_abi = os::landlock_abi();
  const StringMap<std::vector<std::string>*> lists{
      {"--write", &confinement.writable}, {"--hide", &confinement.hidden}, {"--reveal", &confinement.revealed}};
  const StringMap<bool*> switches{{"--mounted", &confinement.landlock_required},
                                  {"--limit-network", &confinement.limits_network},
                                  {"--unix-sockets", &confinement.allows_unix_sockets}};
  while (words.size() >= 2) {
    const std::string& flag = words[0];
    const std::string& value = words[1];
    if (flag == "--") {
      DSH_TRY(os::confine_self(confinement, max_abi));
      return os::execute({words.begin() + 1, words.end()});
    }
    if (switches.contains(flag)) {
      *switches.at(flag) = flag != "--mounted";
    } else if (flag == "--max-abi") {
      std::from_chars(value.data(), value.data() + value.size(), max_abi);
    } else if (lists.contains(flag)) {
      lists.at(flag)->push_back(value);
    } else {
      break;
    }
    words = words.subspan(switches.contains(flag) ? 1 : 2);
  }
  return fail("USAGE", "confine takes its options, then -- COMMAND");
}

Result<> convert_page(size_t size) {
  const os::Fd channel(3);
  std::string html;
  while (html.size() < size && channel.read_available(html) != os::Input::ended) {
  }
  return os::write_stdout(DSH_TRY(html_to_markdown(html)));
}

Result<> run(std::span<const std::string> words) {
  const std::string mode = words.empty() ? "" : words[0];
  if (mode == "serve" || mode == "serve-confined") return serve(mode == "serve-confined");
  if (mode == "confine") return confine(words.subspan(1));
  if (mode == "markdown" && words.size() == 2) return convert_page(std::stoul(words[1]));
  if (mode == "schema") return run_loop(schema::answer_host());
  if (mode == "keep") {
    os::keeper::keep_attached(os::Fd(3), {words.begin() + 1, words.end()});
    return {};
  }
  if (mode == "check") return {};
  return fail("USAGE", "this is a helper of dsh; run that instead");
}

}  // namespace
}  // namespace dsh::world

int main(int argc, char** argv) try {
  const dsh::Result<> outcome = dsh::world::run(std::vector<std::string>(argv + 1, argv + argc));
  if (!outcome) dsh::os::write_stderr("dsh-world: " + outcome.error().message + "\n");
  return outcome ? 0 : 125;
} catch (...) {
  return 125;
}

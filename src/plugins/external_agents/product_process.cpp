#include "plugins/external_agents/product_process.h"

#include <charconv>

#include "base/os/keeper.h"
#include "base/os/system.h"
#include "base/text.h"
#include "plugins/sandbox/environment.h"
#include "plugins/sandbox/sandbox.h"

namespace dsh {
namespace {

constexpr size_t max_message_bytes = 32 << 20;
// Beyond the keeper's own limits.
constexpr Millis keeper_patience{5000};

// A child dsh reads the same home, so it has the provider that started it, and its sessions' depth starts anew.
constexpr const char* nesting_variable = "DSH_PRODUCT_NESTING";
constexpr int max_nesting = 3;

Result<std::vector<std::string>> environment_for(const Context& ctx, const ProductConfig& config) {
  const std::string inherited = os::env(nesting_variable).value_or("");
  int nesting = 0;
  std::from_chars(inherited.data(), inherited.data() + inherited.size(), nesting);
  if (nesting >= max_nesting)
    return fail("SUBAGENT_DEPTH", "agents already run {} programs deep; do this work yourself", nesting);
  std::vector<std::string> own{fmt::format("{}={}", nesting_variable, nesting + 1)};
  for (const auto& [name, value] : config.env) own.push_back(fmt::format("{}={}", name, value));
  return os::overriding(scrubbed_environment(ctx, config.pass_env), own);
}

}  // namespace

Result<std::unique_ptr<ProductProcess>> ProductProcess::start(const Context& ctx, const ProductConfig& config,
                                                              const std::vector<std::string>& arguments,
                                                              std::string cwd, RpcOptions options) {
  os::Program program{{DSH_TRY(helper_program()), "keep", os::expand_home(config.command)},
                      DSH_TRY(environment_for(ctx, config)),
                      std::move(cwd)};
  program.argv.insert(program.argv.end(), arguments.begin(), arguments.end());
  program.argv.insert(program.argv.end(), config.args.begin(), config.args.end());
  auto [ours, theirs] = DSH_TRY(os::make_socket_pair());
  ours.set_nonblocking();
  options.max_message_bytes = max_message_bytes;
  std::unique_ptr<os::Child> keeper = DSH_TRY(os::Child::start(program, theirs));
  return std::unique_ptr<ProductProcess>(new ProductProcess(std::move(keeper), std::move(ours), std::move(options)));
}

ProductProcess::ProductProcess(std::unique_ptr<os::Child> keeper, os::Fd control, RpcOptions options)
    : keeper_(std::move(keeper)),
      control_(std::move(control)),
      peer_(keeper_->take_stdout(), keeper_->take_stdin(), std::move(options)) {}

Task<ProductProcess::Ending> ProductProcess::end(Millis patience) {
  peer_.close("it was closed");
  bool was_terminated = false;
  Timer overdue;
  overdue.set(patience, [&] { was_terminated = control_.write_some("!").has_value(); });
  co_await keeper_->end(patience + keeper_patience);
  overdue.cancel();
  co_await peer_.join();

  Ending ending{.last_errors = text::printable(keeper_->stderr_tail())};
  std::string line;
  control_.read_available(line);
  if (const auto report = from_json_text<os::keeper::Report>(line); report && !report->error.code.empty()) {
    ending.not_started = report->error;
  } else if (report && !was_terminated) {
    ending.status = os::ExitStatus::from_wait_status(report->wait_status);
  }
  co_return ending;
}

}  // namespace dsh

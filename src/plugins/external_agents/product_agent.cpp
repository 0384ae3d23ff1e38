#include "plugins/external_agents/product_agent.h"

#include "base/text.h"

namespace dsh {
namespace {

constexpr Millis interrupt_patience{3000};
constexpr Millis exit_patience{2000};
constexpr Millis patience_after_fault{200};
constexpr size_t max_open_requests = 64;
constexpr size_t max_unread_bytes = 64 << 20;
constexpr size_t max_reason_bytes = 2000;

std::string how_it_ended(const os::ExitStatus& status) {
  return status.code ? fmt::format("exited with status {}", *status.code) : "was killed by " + status.signal;
}

}  // namespace

ProductAgent::ProductAgent(const Context& ctx, const ProductConfig& config, ChildLink& link, Product product)
    : ctx_(ctx),
      config_(config),
      link_(link),
      product_(std::move(product)),
      saved_(from_json<Saved>(link.state()).value_or(Saved())) {}

Task<> ProductAgent::run_turn(std::string prompt, Stop stop) {
  Result<> outcome;
  if (!process_) outcome = co_await attempt(connect(stop));
  if (outcome) outcome = co_await attempt(converse_until_interrupted(std::move(prompt), stop));
  if (!outcome) outcome = Failed(co_await end_after(std::move(outcome.error())));
  co_await chores_.join();
  co_await (stop.stop_requested() ? aborted() : std::move(outcome));
}

Task<> ProductAgent::converse_until_interrupted(std::string prompt, Stop stop) {
  if (stop.stop_requested()) co_await aborted();
  Canceller turn(stop);
  Canceller give_up;
  turn_ = &turn;
  outcome_.reset();
  changed_.notify();
  const OnStop on_stop(stop, [&] {
    give_up.cancel_after(interrupt_patience);
    chores_.spawn(interrupt(give_up.token()));
  });
  chores_.spawn([this, &turn] -> Task<> {
    co_await process_->peer().until_closed(turn.token());
    changed_.notify();
  });
  const Result<> outcome = co_await attempt(converse(std::move(prompt), give_up.token()));
  turn_ = nullptr;
  turn.cancel();
  give_up.cancel();
  co_await changed_.until([this] { return open_requests_ == 0; });
  co_await chores_.join();
  co_await outcome;
}

Task<bool> ProductAgent::steer(std::string text, Stop stop) {
  co_await changed_.until([this] { return turn_ != nullptr; }, stop);
  co_return co_await add_to_turn(std::move(text), stop);
}

Task<> ProductAgent::close() {
  if (const auto process = std::exchange(process_, nullptr)) co_await process->end(exit_patience);
}

Task<Error> ProductAgent::end_after(Error error) {
  const auto process = std::exchange(process_, nullptr);
  if (!process) co_return error;
  const bool has_gone = error.code == "CHANNEL_CLOSED" && !fault_;
  const ProductProcess::Ending ending = co_await process->end(has_gone ? exit_patience : patience_after_fault);
  if (ending.not_started) {
    co_return fail("SUBAGENT_NOT_INSTALLED", "{} could not be started: {}. {}, or set `command` in the row {}.",
                   product_.name, ending.not_started->message, product_.how_to_install, ctx_.label())
        .error();
  }
  if (fault_) co_return *std::exchange(fault_, std::nullopt);
  if (!has_gone) co_return error;
  co_return fail("SUBAGENT_CRASHED", "{} stopped before it had finished: {}{}.{}", product_.name, error.message,
                 ending.status ? ", and " + how_it_ended(*ending.status) : "",
                 ending.last_errors.empty() ? "" : " Its last error output:\n" + ending.last_errors)
      .error();
}

Result<> ProductAgent::launch(const std::vector<std::string>& arguments, std::string cwd, RpcOptions options) {
  process_ = DSH_TRY(ProductProcess::start(ctx_, config_, arguments, std::move(cwd), std::move(options)));
  process_->peer().serve_others(std::bind_front(&ProductAgent::serve, this));
  process_->peer().listen_to_others([this](std::string_view method, const Json& params) {
    turn_ ? hear(method, params) : hear_between_turns(params);
  });
  return {};
}

Task<std::string> ProductAgent::serve(std::string method, Json params) {
  if (open_requests_ >= max_open_requests || process_->peer().unsent_bytes() > max_unread_bytes) {
    break_off(flooded("requests"));
    co_return aborted();
  }
  if (!turn_) co_return fail("NO_TURN", "no turn is running");
  ++open_requests_;
  const Finally done([this] {
    --open_requests_;
    changed_.notify();
  });
  co_return to_json_text(co_await answer(std::move(method), std::move(params), turn_->token()));
}

Task<Json> ProductAgent::call(std::string_view method, const JsonObject& params, Stop stop) {
  return request(method, to_json_text(Json(params)), std::move(stop));
}

Task<Json> ProductAgent::request(std::string_view method, std::string params, Stop stop) {
  const std::shared_ptr<ProductProcess> process = process_;
  if (!process) co_return aborted();
  auto reply = co_await attempt(process->peer().request(method, std::move(params), {}, stop));
  if (reply) co_return std::move(reply->value);
  // A child dsh could send these codes too.
  if (stop.stop_requested() || !process->peer().is_open()) co_return Failed(std::move(reply.error()));
  co_return failed(fmt::format("{}: {}", method, reply.error().message));
}

void ProductAgent::notify(std::string_view method, const JsonObject& params) {
  if (process_) process_->peer().notify(method, to_json_text(Json(params)), {});
}

void ProductAgent::finish(Result<> outcome) {
  if (!outcome_) outcome_ = std::move(outcome);
  changed_.notify();
}

Task<> ProductAgent::until_finished(Stop give_up) {
  RpcPeer& peer = process_->peer();
  co_await changed_.until([&] { return outcome_ || !peer.is_open(); }, std::move(give_up));
  co_await outcome_.value_or(fail("CHANNEL_CLOSED", "{}", peer.end_reason().value_or("")));
}

void ProductAgent::break_off(Error error) {
  if (!fault_) fault_ = std::move(error);
  process_->peer().close(fault_->message);
}

void ProductAgent::save_id(std::string_view id) {
  if (id.empty() || id == saved_.id) return;
  saved_.id = id;
  chores_.spawn(link_.save_state(to_json(saved_)));
}

void ProductAgent::note_total_cost(const Json& usd) {
  const double total = from_json<double>(usd).value_or(0);
  if (total <= 0 || total == saved_.cost) return;
  // A lower total has started anew with the process.
  link_.add_usage({}, total > saved_.cost ? total - saved_.cost : total);
  saved_.cost = total;
  chores_.spawn(link_.save_state(to_json(saved_)));
}

Task<bool> ProductAgent::approve(ChildLink::Permission permission, Stop stop) {
  permission.reason = fmt::format("{} asks{}{}", product_.name, permission.reason.empty() ? "" : ": ",
                                  text::printable(text::head(permission.reason, max_reason_bytes)));
  co_return co_await attempt(link_.approve(std::move(permission), std::move(stop))) == ApprovalOutcome::allowed_once;
}

Task<std::vector<Answer>> ProductAgent::ask(std::string call_id, std::vector<Question> questions, Stop stop) {
  std::vector<Answer> skipped;
  skipped.reserve(questions.size());
  for (const Question& question : questions) skipped.push_back({question.id});
  Result<Answers> given = co_await attempt(link_.ask(std::move(call_id), std::move(questions), std::move(stop)));
  co_return given ? std::move(given->answers) : std::move(skipped);
}

Result<Layout> ProductAgent::layout() const {
  const Policy policy = link_.policy();
  const auto* sandbox = ctx_.find<Sandbox>();
  Layout paths{.hidden = sandbox ? sandbox->hidden_paths() : Layout::Paths()};
  if (policy.mode == SandboxMode::read_only) return paths;
  DSH_TRY(add_projects(paths, policy));
  paths.writable = paths.guarded.roots;  // Not a git folder outside them, which no audit would cover.
  return paths;
}

Failed ProductAgent::failed(std::string_view why) const {
  return fail("SUBAGENT_FAILED", "{} failed: {}", product_.name, text::printable(text::head(why, max_reason_bytes)));
}

Error ProductAgent::flooded(std::string_view with) const {
  return {"SUBAGENT_FLOODED", fmt::format("{} was stopped, because it sent {} without end", product_.name, with)};
}

Failed ProductAgent::not_offered(std::string_view method) {
  return fail("UNKNOWN_METHOD", "this client does not offer {}", text::one_line(method, 100));
}

std::string text_in(const Json& content) {
  std::string text(string_of(content));
  for (const Json& block : array_of(content)) {
    const std::string_view part = string_of(member(block, "text"));
    text.append(text.empty() || part.empty() ? "" : "\n").append(part);
  }
  return text;
}

std::vector<std::string> words_of(const Answer& answer) {
  std::vector<std::string> words = answer.selected;
  if (!answer.custom.empty()) words.push_back(answer.custom);
  return words;
}

JsonArray as_array(const std::vector<std::string>& words) { return to_json(words).as_array(); }

JsonArray text_content(std::string_view text) {
  JsonArray content;
  content.push_back(JsonObject{{"type", "text"}, {"text", text}});
  return content;
}

}  // namespace dsh

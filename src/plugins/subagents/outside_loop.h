// The loop of a child that another product runs. It logs what the product reports as this harness's own loop would.
#pragma once

#include "base/turnstile.h"
#include "plugins/sandbox/policy.h"
#include "plugins/subagents/provider.h"
#include "plugins/subagents/roster.h"

namespace dsh::subagents {

struct OutsideLimits {
  int silence_ms = 600'000;
  int64_t max_turn_bytes = 16 << 20;

  void describe(Fields& fields) {
    fields
        .optional("outsideSilenceMs", silence_ms,
                  "Another product that says nothing for so long, or six times that in a call, is stopped.")
        .at_least(1);
    fields.optional("outsideMaxTurnBytes", max_turn_bytes, "So is one that records more in a turn.").at_least(1);
  }
};

class OutsideLoop : public AgentLoop, private ChildLink {
 public:
  OutsideLoop(SubagentProvider provider, const logged::ChildSetup& setup, const OutsideLimits& limits,
              const SandboxPolicy& policies, std::function<void(logged::OutsideUsage)> on_usage)
      : provider_(std::move(provider)),
        setup_(setup),
        limits_(limits),
        policies_(policies),
        on_usage_(std::move(on_usage)),
        used_model_(setup.model.model) {}

  void attach(Agent& agent);
  Task<TurnOutcome> run_turn(Agent& agent, std::vector<Message> prompt, Stop stop) override;

  bool is_open() const { return product_ != nullptr; }
  bool can_reopen() const { return !product_ || product_->can_reopen(); }
  // Leaves a product alone that has begun another turn meanwhile.
  Task<> close();

 private:
  Agent& agent() const override { return *agent_; }
  Policy policy() const override { return policies_.for_session(session()); }
  const std::string& model() const override { return setup_.model.model; }
  const std::string& persona() const override { return setup_.persona; }
  const Json& state() const override { return session().find_view<Roster>()->provider_state; }
  Task<> save_state(Json state) override;
  void set_model(std::string model) override;
  void stream_text(std::string_view delta) override;
  void say(std::string text) override;
  void think(std::string text) override;
  void begin_call(ToolCallBlock call) override;
  void end_call(const std::string& call_id, std::string output, bool failed) override;
  void add_usage(const Usage& usage, std::optional<double> cost_usd) override;
  void keep_alive() override;
  Task<ApprovalOutcome> approve(Permission permission, Stop stop) override;
  Task<Answers> ask(std::string call_id, std::vector<Question> questions, Stop stop) override;

  Session& session() const { return agent_->session(); }
  Task<std::optional<std::string>> admit(std::vector<Message> messages, Stop stop);
  Task<> supervise(std::string prompt, Stop stop);
  Task<> converse(std::string prompt, Stop stop);
  Task<> pass_on_steering(Stop stop);
  Task<> close_product();
  Task<> follow_policy();
  template <class Reply>
  Task<Reply> while_person_thinks(Task<Reply> waiting);

  bool records(size_t bytes);
  void stop_with(Error fault);
  void next_step();
  void step_if_due();
  void log_reply(std::vector<Block> content, bool interrupted = false);

  SubagentProvider provider_;
  const logged::ChildSetup& setup_;
  const OutsideLimits& limits_;
  const SandboxPolicy& policies_;
  std::function<void(logged::OutsideUsage)> on_usage_;
  std::string used_model_;
  Agent* agent_ = nullptr;
  std::unique_ptr<OutsideAgent> product_;
  Policy opened_under_;
  std::shared_ptr<Turnstile> using_product_ = std::make_shared<Turnstile>();
  Condition inbox_changed_;

  Millis patience_{};
  Canceller* run_ = nullptr;  // Null outside the product's turn.
  std::optional<Error> fault_;
  int64_t recorded_bytes_ = 0;
  int open_requests_ = 0;
  bool step_has_results_ = false;
  std::string streamed_;
  std::vector<Block> thoughts_;
  std::vector<Message> steered_;  // Passed on, and logged once no call is open.
  StringMap<Seq> open_calls_;
};

}  // namespace dsh::subagents

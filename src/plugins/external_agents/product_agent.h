// What the providers for other products share: the process, a turn's interruption, requests, and the words for faults.
// A subclass speaks the product's protocol.
#pragma once

#include "kernel/context.h"
#include "plugins/external_agents/product_process.h"
#include "plugins/sandbox/layout.h"
#include "plugins/subagents/provider.h"

namespace dsh {

struct Product {
  std::string name;
  std::string_view how_to_install;
};

class ProductAgent : public OutsideAgent {
 public:
  ProductAgent(const Context& ctx, const ProductConfig& config, ChildLink& link, Product product);

  Task<> run_turn(std::string prompt, Stop stop) final;
  Task<bool> steer(std::string text, Stop stop) final;
  Task<> close() final;

 protected:
  // Launches the product, and opens the saved conversation or a new one.
  virtual Task<> connect(Stop stop) = 0;
  // Sends the prompt, and ends with the product's turn. `give_up` fires if an interrupt has been ignored.
  virtual Task<> converse(std::string prompt, Stop give_up) = 0;
  virtual Task<> interrupt(Stop give_up) = 0;
  // As `steer`, once the prompt has been sent.
  virtual Task<bool> add_to_turn(std::string /*text*/, Stop /*stop*/) { co_return false; }
  // The product's notifications and requests. They come only during `converse`, whose end fires `stop`.
  virtual void hear(std::string_view method, const Json& params) = 0;
  virtual Task<Json> answer(std::string method, Json params, Stop stop) = 0;
  virtual void hear_between_turns(const Json& /*params*/) {}

  Result<> launch(const std::vector<std::string>& arguments, std::string cwd, RpcOptions options = {});
  Task<Json> call(std::string_view method, const JsonObject& params, Stop stop);
  void notify(std::string_view method, const JsonObject& params);
  // For a product that ends its turn by a notification. The first outcome counts.
  void finish(Result<> outcome);
  Task<> until_finished(Stop give_up);
  // Ends the turn, and the process.
  void break_off(Error error);

  // The product's id for the conversation, or nothing yet. Save it once the product could resume it.
  const std::string& saved_id() const { return saved_.id; }
  void save_id(std::string_view id);
  // For a product that reports what the whole conversation has cost.
  void note_total_cost(const Json& usd);
  bool has_noted_cost() const { return saved_.cost > 0; }

  Task<bool> approve(ChildLink::Permission permission, Stop stop);
  // With nobody there, each answer is empty.
  Task<std::vector<Answer>> ask(std::string call_id, std::vector<Question> questions, Stop stop);
  // What our own sandbox would let the child write, hide from it and protect.
  Result<Layout> layout() const;
  Failed failed(std::string_view why) const;
  Error flooded(std::string_view with) const;
  static Failed not_offered(std::string_view method);

  ChildLink& link() const { return link_; }
  bool is_confined() const { return link_.policy().mode != SandboxMode::danger_full_access; }

 private:
  struct Saved {
    std::string id;
    double cost = 0;

    void describe(Fields& fields) {
      fields.required("id", id);
      fields.sparse("cost", cost);
    }
  };

  Task<> converse_until_interrupted(std::string prompt, Stop stop);
  // Ends the process, and says in `error` what became of it.
  Task<Error> end_after(Error error);
  Task<std::string> serve(std::string method, Json params);
  Task<Json> request(std::string_view method, std::string params, Stop stop);

  const Context& ctx_;
  const ProductConfig& config_;
  ChildLink& link_;
  Product product_;
  Saved saved_;
  std::shared_ptr<ProductProcess> process_;
  Canceller* turn_ = nullptr;
  std::optional<Result<>> outcome_;
  std::optional<Error> fault_;
  size_t open_requests_ = 0;
  Condition changed_;
  TaskScope chores_{[](const Error&) {}};  // A failed save or interrupt shows in the turn's own outcome.
};

// The text blocks of a content list, or the content itself if it is text.
std::string text_in(const Json& content);
// What was chosen, and then what was written.
std::vector<std::string> words_of(const Answer& answer);
JsonArray as_array(const std::vector<std::string>& words);
// A content list of one text block.
JsonArray text_content(std::string_view text);

template <class Child, class Config>
Result<> add_product(Context& ctx, SubagentProviders& providers, const Config& config, const std::string& product) {
  const auto open = [&ctx, &config](ChildLink& link, const Stop& /*stop*/) {
    return ready<std::unique_ptr<OutsideAgent>>(std::make_unique<Child>(ctx, config, link));
  };
  return providers.add(ctx, config.provider_name, {.open = open, .product = product});
}

}  // namespace dsh

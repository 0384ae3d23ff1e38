#include "plugins/providers/protocol.h"

#include "base/text.h"

namespace dsh::providers {
namespace {

// Low on purpose: some servers count just 256 tokens for an image, and must not seem to cut the prompt.
constexpr int64_t image_weight = 2000;

}  // namespace

CacheRetention Target::cache_retention() const {
  const CacheRetention wanted = route->cache_retention.value_or(CacheRetention::brief);
  return compat().long_cache == false ? std::min(wanted, CacheRetention::brief) : wanted;
}

Json Target::cache_control() const {
  if (cache_retention() == CacheRetention::none) return nullptr;
  JsonObject marker{{"type", "ephemeral"}};
  if (cache_retention() == CacheRetention::extended) marker["ttl"] = "1h";
  return marker;
}

std::string opening(JsonObject options, std::string_view key) {
  std::string head = to_json_text(Json(std::move(options)));
  head.pop_back();
  return head.append(",\"").append(key).append("\":[");
}

EncodedHistory::EncodedHistory(Target target, bool images_in_results)
    : target_(std::move(target)),
      strict_({images_in_results, target_.alternating || target_.compat().answer_after_results == true}) {}

void EncodedHistory::add(const Message& message, const StringMap<Part>& images, bool sealed) {
  sealed_ = sealed;
  strict_.add(message, images, !is_own(message), *this);
  ++message_count_;
}

EncodedHistory::Bytes EncodedHistory::settled() {
  strict_.settle(*this);
  return {shared_ ? *shared_ : std::string_view(), bytes_};
}

std::unique_ptr<EncodedHistory> EncodedHistory::branch() {
  // The next message may reopen the last one, or replace it if that is the user's too.
  constexpr size_t closing_bytes = 3;
  if (!shared_ && bytes_.size() > closing_bytes) {
    const size_t fixed = last_input_ ? last_input_->start : bytes_.size() - closing_bytes;
    std::string start = std::exchange(bytes_, bytes_.substr(fixed));
    start.resize(fixed);
    shared_ = std::make_shared<std::string>(std::move(start));
    if (last_input_) last_input_->start = 0;
  }
  return copy();
}

bool EncodedHistory::is_own(const Message& message) const {
  return message.source.provider == target_.route->name && message.source.model == target_.model->id;
}

Passback EncodedHistory::passback_of(const Message& message) const {
  if (!sealed_ || !is_own(message) || !message.source.replay_state.is_object()) return {};
  return from_json<Passback>(message.source.replay_state).value_or(Passback());
}

void EncodedHistory::add_assistant(const Message& original, std::string_view text,
                                   std::span<const ToolCallBlock> calls) {
  last_input_.reset();
  write_assistant(original, text, calls);
}

void EncodedHistory::in_order(const Message& original, std::string_view text, std::span<const ToolCallBlock> calls,
                              std::span<const Sealed> seals,
                              const std::function<void(size_t, std::string_view)>& on_text,
                              const std::function<void(size_t, const ToolCallBlock&)>& on_call) {
  bool wrote = false;
  for (size_t index = 0, position = 0; index < original.content.size(); ++index) {
    const auto* prose = std::get_if<TextBlock>(&original.content[index]);
    if (prose ? text::trim(prose->text).empty() : !std::holds_alternative<ToolCallBlock>(original.content[index]))
      continue;
    // Servers refuse reasoning that nothing follows, so the last of it may be left over.
    for (; !seals.empty() && std::cmp_less_equal(seals[0].before, index); seals = seals.subspan(1)) {
      next("");
      add_sealed(seals[0].item);
    }
    prose ? on_text(index, prose->text) : on_call(index, calls[position++]);
    wrote = true;
  }
  if (!wrote) on_text(original.content.size(), text);
}

void EncodedHistory::next(std::string_view opening) { bytes_.append(bytes_.ends_with('[') ? "" : ",").append(opening); }

void EncodedHistory::add_member(std::string_view key, std::string_view text) {
  bytes_.append(",\"").append(key).append("\":");
  write_json_string(text, bytes_);
}

void EncodedHistory::add_sealed(const Json& value) {
  const int64_t before = std::ssize(bytes_);
  write_json_value(value, bytes_);
  weightless_bytes_ += std::ssize(bytes_) - before;
  has_seals_ = true;
}

void EncodedHistory::add_image(std::string_view prefix, const Part& image) {
  write_json_string(prefix, bytes_);
  bytes_.pop_back();
  bytes_.append(image.data) += '"';
  weightless_bytes_ += std::ssize(image.data) - image_weight;
}

void EncodedHistory::add_data_url(const Part& image) {
  add_image(fmt::format("data:{};base64,", image.image_type), image);
}

Parts EncodedHistory::joined_to_last_input(Parts parts) {
  if (!target_.alternating) return parts;
  if (!last_input_) last_input_ = {{}, bytes_.size(), weightless_bytes_};
  bytes_.resize(last_input_->start);
  weightless_bytes_ = last_input_->weightless_bytes;
  std::ranges::move(parts, std::back_inserter(last_input_->parts));
  return last_input_->parts;
}

}  // namespace dsh::providers

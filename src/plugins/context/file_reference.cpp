// `@path` or `@"a path"` in a user's message brings that file, or image, along.
#include "base/encoding.h"
#include "base/os/file.h"
#include "base/os/system.h"
#include "base/text.h"
#include "kernel/plugin.h"
#include "plugins/agent/events.h"
#include "plugins/attachments/attachments.h"
#include "plugins/context/logged_context.h"
#include "plugins/fs/fs.h"
#include "plugins/sandbox/policy.h"

namespace dsh {
namespace {

constexpr std::string_view spaces = " \t\r\n";
constexpr size_t most_mentions = 1000;  // Each costs a stat, and a pasted log may hold many.
constexpr double part_of_window = 0.4;  // For the text files of one message.
constexpr size_t longest_path = 4096;
constexpr auto image_endings = std::to_array<std::string_view>({".png", ".jpg", ".jpeg", ".gif", ".webp"});
// What may follow a mention in a sentence. Chinese has no space after these.
constexpr auto punctuation = std::to_array<std::string_view>({".", ",", ":", ";", "!", "?", ")", "'s"});
constexpr auto wide_punctuation = std::to_array<std::string_view>({"，", "。", "、", "；", "：", "！", "？", "）"});

struct Config {
  int max_files = 20;
  int max_bytes = 50 << 10;

  void describe(Fields& fields) {
    fields.optional("maxFiles", max_files, "In one message.").at_least(1);
    fields.optional("maxBytes", max_bytes, "Of each text file; the model is told to read on.").at_least(1);
  }
};

// The words after each `@` that is not inside a word, as one in an address is.
std::vector<std::string_view> mentions_in(std::string_view text) {
  std::vector<std::string_view> mentions;
  for (size_t at = text.find('@'); at != std::string_view::npos && mentions.size() < most_mentions;
       at = text.find('@', at + 1)) {
    const auto before = static_cast<unsigned char>(at == 0 ? ' ' : text[at - 1]);
    if (std::isspace(before) == 0 && before != '(' && before < 0x80) continue;
    std::string_view word = text.substr(at + 1, longest_path);
    if (word.starts_with('"')) {
      word = word.substr(1, word.find('"', 1) - 1);
    } else {
      word = word.substr(0, word.find_first_of(spaces));
      for (const std::string_view mark : wide_punctuation) word = word.substr(0, word.find(mark));
    }
    if (!word.empty()) mentions.push_back(word);
  }
  return mentions;
}

std::optional<std::string> file_named(std::string_view word, const std::string& cwd) {
  for (int marks = 0; marks < 4 && !word.empty(); ++marks) {
    std::string path = os::normal_path(os::join_path(cwd, os::expand_home(word)));
    if (const auto status = os::status(path); status && status->kind == os::FileKind::file) return path;
    const auto* mark = std::ranges::find_if(punctuation, [&](std::string_view each) { return word.ends_with(each); });
    if (mark == punctuation.end()) break;
    word.remove_suffix(mark->size());
  }
  return std::nullopt;
}

struct References {
  const Context& ctx;
  const Config& config;
  Fs& fs;
  SandboxPolicy& policies;
  Attachments& attachments;
  LoggedContext& context;

  Task<StepDecision> attach(PreStep& step, Next<StepDecision> next) const {
    StepDecision decision = co_await next();
    std::vector<Message> messages;
    for (Message& message : decision.messages) {
      const std::vector<std::string> paths = files_in(message, step.agent.session().header().cwd);
      for (const std::string& path : paths) {
        const size_t share =
            (co_await context.window(step.agent, step.stop))
                .bytes(part_of_window / static_cast<double>(paths.size()), static_cast<size_t>(config.max_bytes));
        Result<Message> attached = co_await attempt(load(step.agent, path, share, step.stop));
        if (step.stop.stop_requested()) co_return aborted();
        if (!attached) ctx.notice(fmt::format("{} is not attached: {}", path, attached.error().message));
        if (attached) messages.push_back(std::move(*attached));
      }
      messages.push_back(std::move(message));
    }
    decision.messages = std::move(messages);
    co_return decision;
  }

  std::vector<std::string> files_in(const Message& message, const std::string& cwd) const {
    std::vector<std::string> paths;
    if (message.source.kind != "user") return paths;
    const std::string text = text_of(message.content);
    for (const std::string_view word : mentions_in(text)) {
      const std::optional<std::string> path = file_named(word, cwd);
      if (!path || std::ranges::count(paths, *path) > 0) continue;
      if (std::ssize(paths) == config.max_files) {
        ctx.notice(fmt::format("only the first {} files that the message names are attached", config.max_files));
        break;
      }
      paths.push_back(*path);
    }
    return paths;
  }

  Task<Message> load(const Agent& agent, std::string path, size_t max_text_bytes, Stop stop) const {
    const std::string lower = text::lower_ascii(path);
    const bool is_image =
        std::ranges::any_of(image_endings, [&](std::string_view ending) { return lower.ends_with(ending); });
    const size_t limit = is_image ? attachments.max_image_bytes() + 1 : max_text_bytes;
    FileSlice file = co_await fs.read(policies.for_session(agent.session()), path, 0, limit, stop);
    if (is_image) {
      Message message =
          Message::from_plugin("file-reference", "snapshot", tagged("file", path, "The user attached this image."));
      message.content.emplace_back(
          ImageBlock{co_await attachments.add_image(std::move(file.bytes), path.substr(path.rfind('/') + 1), stop)});
      co_return message;
    }
    const bool is_cut = std::cmp_less(file.bytes.size(), file.info.size);
    const DecodedText decoded = co_await decode_text(is_cut ? text::whole_characters(file.bytes) : file.bytes);
    std::string text = text::replace_all(decoded.text, "\r\n", "\n");
    if (is_cut)
      text +=
          fmt::format("\n[The first {} of {} bytes. Read the file for the rest.]", file.bytes.size(), file.info.size);
    co_return Message::from_plugin("file-reference", "snapshot", tagged("file", path, text));
  }
};

void apply(Context& ctx, const Config& config, Fs& fs, SandboxPolicy& policies, Attachments& attachments,
           LoggedContext& context) {
  ctx.on<PreStep>(
      std::bind_front(&References::attach, &ctx.own<References>(ctx, config, fs, policies, attachments, context)));
}

}  // namespace

Plugin file_reference_local_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh

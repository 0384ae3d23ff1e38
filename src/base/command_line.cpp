#include "base/command_line.h"

#include <getopt.h>

#include "base/os/system.h"
#include "base/text.h"

namespace dsh {

void CommandLine::flag(std::string name, bool& given, std::string doc) {
  entries_.push_back({std::move(name), "", std::move(doc), [&given](const char*) { given = true; }});
}

void CommandLine::option(std::string name, std::string value_name, std::optional<std::string>& value, std::string doc) {
  entries_.push_back(
      {std::move(name), std::move(value_name), std::move(doc), [&value](const char* given) { value = given; }});
}

void CommandLine::list(std::string name, std::string value_name, std::vector<std::string>& values, std::string doc) {
  entries_.push_back({std::move(name), std::move(value_name), std::move(doc),
                      [&values](const char* given) { values.emplace_back(given); }});
}

std::string CommandLine::help() const {
  std::string text = introduction_ + "\n\n";
  for (const Entry& entry : entries_)
    text += fmt::format("  --{:<15} {}\n", entry.name + " " + entry.value_name, entry.doc);
  return text + fmt::format("  {:<17} Show this text.\n", "-h, --help");
}

Failed CommandLine::unknown_option(std::string_view word) const {
  std::vector<std::string_view> names;
  names.reserve(entries_.size());
  for (const Entry& entry : entries_) names.push_back(entry.name);
  return fail("USAGE",
              "unknown option {}{}. --profile and --patch go first, and text that starts with a dash goes after --. "
              "See --help.",
              text::one_line(word, 60), text::suggestion(word.substr(word.starts_with("--") ? 2 : 1), names));
}

Result<std::optional<std::vector<std::string>>> CommandLine::parse(std::vector<std::string> args) const {
  constexpr int first_entry = 256;
  constexpr int operand = 1;
  std::vector<::option> options{{"help", no_argument, nullptr, 'h'}};
  for (int code = first_entry; const Entry& entry : entries_) {
    options.push_back(
        {entry.name.c_str(), entry.value_name.empty() ? no_argument : required_argument, nullptr, code++});
  }
  options.emplace_back();
  args.emplace(args.begin(), "dsh");
  std::vector<char*> argv;
  argv.reserve(args.size());
  for (std::string& arg : args) argv.push_back(arg.data());

  std::vector<std::string> operands;
  optind = 0;
  while (true) {
    const auto at = static_cast<size_t>(std::max(optind, 1));
    const int code = getopt_long(static_cast<int>(argv.size()), argv.data(), "-:h", options.data(), nullptr);
    if (code == -1) break;
    if (code == ':') return fail("USAGE", "{} needs a value", args[at]);
    if (code == '?') return unknown_option(args[at]);
    if (code == 'h') {
      DSH_TRY(os::write_stdout(help()));
      return std::nullopt;
    }
    code == operand ? void(operands.emplace_back(optarg))
                    : entries_[static_cast<size_t>(code - first_entry)].store(optarg);
  }
  operands.insert(operands.end(), args.begin() + optind, args.end());
  return operands;
}

}  // namespace dsh

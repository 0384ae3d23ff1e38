#include "plugins/session/projection.h"

#include <algorithm>

#include "base/text.h"
#include "plugins/session/core_events.h"

namespace dsh {

void Projections::adopt(Projections other) { std::ranges::move(other.states_, std::back_inserter(states_)); }

void Projections::remove(const ProjectionType& type) {
  std::erase_if(states_, [&](const Entry& entry) { return entry.type == &type; });
}

void* Projections::find(const ProjectionType& type) const {
  for (const Entry& entry : states_) {
    if (entry.type == &type) return entry.state.get();
  }
  return nullptr;
}

void Projections::apply(const SessionEvent& event) {
  const bool is_chunk = event.type == logged::AssistantChunk::type;
  for (const auto& [type, state] : states_) {
    if (!is_chunk || type->sees_chunks) type->apply(state.get(), event);
  }
}

// One line each, `key json`, so that a reader parses only the states that it wants.
std::string Projections::to_cache() const {
  std::string cache;
  for (const auto& [type, state] : states_) {
    type->codec->write(state.get(), cache.append(type->key) += ' ');
    cache += '\n';
  }
  return cache;
}

Projections Projections::load_cache(std::string_view cache) {
  std::map<std::string_view, std::string_view> lines;
  while (!cache.empty()) {
    std::string_view line = text::take_line(cache);
    const std::string_view key = text::take_until(line, ' ');
    lines[key] = line;
  }
  Projections missing;
  for (Entry& entry : std::exchange(states_, {})) {
    const Result<Json> json = parse_json(lines[entry.type->key]);
    if (json && !entry.type->codec->read(*json, entry.state.get(), UnknownKeys::ignore)) {
      states_.push_back(std::move(entry));
    } else {
      missing.add(*entry.type);
    }
  }
  return missing;
}

}  // namespace dsh

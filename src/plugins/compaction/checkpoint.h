// The message that stands for a compacted part of the history, and that part as plain text.
#pragma once

#include "plugins/compaction/events.h"

namespace dsh::compaction {

using Span = std::span<const std::shared_ptr<const Message>>;

bool is_checkpoint(const Message& message);

// Holds the summary and, up to `max_quoted_bytes`, the user's first and latest messages word for word: a summary of
// summaries drifts, and the task must not.
Message make_checkpoint(Span span, std::string_view summary, size_t max_quoted_bytes, const logged::CompactionId& id);

// Without reasoning, and without notes that come back by themselves.
std::string as_plain_text(Span span);

// Stands in for a summary when no model can write one: the earlier summary, and the latest steps in brief.
std::string outline(Span span, size_t max_bytes);

}  // namespace dsh::compaction

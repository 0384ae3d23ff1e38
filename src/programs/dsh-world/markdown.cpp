#include "programs/dsh-world/markdown.h"

#include <gumbo.h>

#include <algorithm>
#include <charconv>
#include <functional>
#include <memory_resource>
#include <span>
#include <vector>

#include "base/text.h"

namespace dsh::world {
namespace {

constexpr size_t max_parser_bytes = 512 << 20;
constexpr int max_open_elements = 10'000;
constexpr int max_depth = 200;  // Below this, only the text is kept.
constexpr int max_column_span = 20;

using Node = GumboNode;

bool is_element(const Node& node) { return node.type == GUMBO_NODE_ELEMENT; }
GumboTag tag_of(const Node& node) { return is_element(node) ? node.v.element.tag : GUMBO_TAG_LAST; }
bool is_one_of(GumboTag tag, std::initializer_list<GumboTag> tags) { return std::ranges::count(tags, tag) > 0; }

std::span<const Node* const> children_of(const Node& node) {
  if (!is_element(node)) return {};
  return {reinterpret_cast<const Node* const*>(node.v.element.children.data), node.v.element.children.length};
}

bool has_attribute(const Node& node, const char* name) {
  return gumbo_get_attribute(&node.v.element.attributes, name) != nullptr;
}

std::string_view attribute(const Node& node, const char* name) {
  const GumboAttribute* found = is_element(node) ? gumbo_get_attribute(&node.v.element.attributes, name) : nullptr;
  return found ? found->value : "";
}

int number_in(const Node& node, const char* name, int fallback) {
  const std::string_view digits = attribute(node, name);
  std::from_chars(digits.begin(), digits.end(), fallback);
  return fallback;
}

// What a reader of the page does not get as its content.
bool is_left_out(const Node& node) {
  return is_element(node) &&
         (is_one_of(tag_of(node), {GUMBO_TAG_HEAD, GUMBO_TAG_SCRIPT, GUMBO_TAG_STYLE, GUMBO_TAG_SVG, GUMBO_TAG_IFRAME,
                                   GUMBO_TAG_SELECT, GUMBO_TAG_NAV, GUMBO_TAG_ANNOTATION_XML}) ||
          has_attribute(node, "hidden") || attribute(node, "role") == "navigation" ||
          attribute(node, "style").contains("display:none") || attribute(node, "style").contains("display: none"));
}

// Visits in document order, without recursion. `enter` says whether to go into a node.
void walk(const Node& root, const std::function<bool(const Node&)>& enter) {
  for (std::vector<const Node*> waiting{&root}; !waiting.empty();) {
    const Node& node = *waiting.back();
    waiting.pop_back();
    const auto children = children_of(node);
    if (enter(node)) waiting.insert(waiting.end(), children.rbegin(), children.rend());
  }
}

const Node* find_below(const Node& root, std::initializer_list<GumboTag> tags) {
  const Node* found = nullptr;
  walk(root, [&](const Node& node) {
    if (!found && &node != &root && is_one_of(tag_of(node), tags)) found = &node;
    return !found;
  });
  return found;
}

bool is_text(const Node& node) {
  return node.type == GUMBO_NODE_TEXT || node.type == GUMBO_NODE_WHITESPACE || node.type == GUMBO_NODE_CDATA;
}

std::string verbatim_text(const Node& root) {
  std::string text;
  walk(root, [&](const Node& node) {
    if (is_text(node)) text += node.v.text.text;
    if (tag_of(node) == GUMBO_TAG_BR || (tag_of(node) == GUMBO_TAG_DIV && !text.empty() && !text.ends_with('\n')))
      text += '\n';
    return !is_left_out(node);
  });
  return text;
}

// Longer than any run of backticks in `code`.
std::string fence_for(std::string_view code, size_t least) {
  size_t longest = 0;
  for (size_t run = 0; const char letter : code) {
    run = letter == '`' ? run + 1 : 0;
    longest = std::max(longest, run);
  }
  return std::string(std::max(least, longest + 1), '`');
}

std::string language_of(const Node& pre) {
  for (const Node* node : {find_below(pre, {GUMBO_TAG_CODE}), &pre}) {
    for (std::string_view classes = node ? attribute(*node, "class") : ""; !classes.empty();) {
      std::string_view name = text::take_until(classes, ' ');
      if (const std::string_view kind = text::take_until(name, '-'); kind == "language" || kind == "lang")
        return text::one_line(name, 30);
    }
  }
  return "";
}

// Empty for one that leads nowhere else, or is the data itself.
std::string link_target(std::string_view target) {
  target = text::trim(target);
  const std::string start = text::lower_ascii(target.substr(0, 11));
  if (start.starts_with('#') || start.starts_with("data:") || start == "javascript:") return "";
  const std::string plain = text::replace_all(text::replace_all(target, "\n", ""), " ", "%20");
  return std::ranges::count(plain, '(') == std::ranges::count(plain, ')') ? plain : "<" + plain + ">";
}

// Collects Markdown. Spaces and line breaks wait until text follows, so none doubles or dangles.
class Writer {
 public:
  explicit Writer(int depth = 0) : depth_(depth) {}

  void add_children(const Node& node) {
    ++depth_;
    for (const Node* child : children_of(node)) add(*child);
    --depth_;
  }

  void add_words(std::string_view words) {
    for (const char letter : words) {
      if (letter == ' ' || letter == '\n' || letter == '\t' || letter == '\r' || letter == '\f') {
        space_ = true;
      } else {
        put({&letter, 1});
      }
    }
  }

  const std::string& text() const { return text_; }
  std::string one_line() const { return text::replace_all(text::replace_all(text_, "\n\n", " "), "\n", " "); }

 private:
  void put(std::string_view piece) {
    if (piece.empty()) return;
    if (text_.empty()) {
      began_with_space_ = space_;
    } else if (breaks_ > 0 || space_) {
      text_.append(std::max<size_t>(breaks_, 1), breaks_ > 0 ? '\n' : ' ');
    }
    text_ += piece;
    breaks_ = 0;
    space_ = false;
  }

  void break_lines(size_t count) { breaks_ = std::max(breaks_, count); }

  void put_block(std::string_view block, size_t gap = 2) {
    break_lines(gap);
    put(block);
    break_lines(gap);
  }

  Writer inside(const Node& node) const {
    Writer inner(depth_);
    inner.in_item_ = tag_of(node) == GUMBO_TAG_LI;
    inner.add_children(node);
    return inner;
  }

  void put_between(std::string_view opening, const Writer& inner, std::string_view closing) {
    space_ = space_ || inner.began_with_space_;
    if (!inner.text_.empty()) put(fmt::format("{}{}{}", opening, inner.one_line(), closing));
    space_ = space_ || inner.space_;
  }

  static std::string prefixed(std::string_view block, std::string_view first, std::string_view others) {
    std::string out;
    for (std::string_view prefix = first; !block.empty(); prefix = others) {
      const std::string_view line = text::take_until(block, '\n');
      out.append(out.empty() ? "" : "\n").append(line.empty() ? text::trim(prefix) : prefix).append(line);
    }
    return out;
  }

  void add_marked(const Node& node, std::string_view mark) {
    const Writer inner = inside(node);
    inner.text_.contains('\n') ? put_block(inner.text_) : put_between(mark, inner, mark);
  }

  void add_link(const Node& node) {
    const std::string target = link_target(attribute(node, "href"));
    const Writer inner = inside(node);
    // The mark beside a heading that links to the heading.
    if (target.empty() && (inner.text_ == "#" || inner.text_ == "¶" || inner.text_ == "§")) return;
    if (inner.text_.contains('\n'))
      return put_block(target.empty() ? inner.text_ : fmt::format("{}\n[link]({})", inner.text_, target));
    target.empty() ? put_between("", inner, "") : put_between("[", inner, "](" + target + ")");
  }

  void add_image(const Node& node) {
    Writer label;
    label.add_words(attribute(node, "alt"));
    put_between("![", label, "](" + link_target(attribute(node, "src")) + ")");
  }

  void add_code(const Node& node) {
    Writer code;
    code.add_words(verbatim_text(node));
    const std::string fence = fence_for(code.text_, 1);
    const std::string_view gap = fence.size() > 1 ? " " : "";
    put_between(fmt::format("{}{}", fence, gap), code, fmt::format("{}{}", gap, fence));
  }

  void add_code_block(const Node& node) {
    std::string code = verbatim_text(node);
    code.erase(code.find_last_not_of(" \n") + 1);
    if (!code.empty()) put_block(fmt::format("{0}{1}\n{2}\n{0}", fence_for(code, 3), language_of(node), code));
  }

  void add_list(const Node& list) {
    const size_t gap = in_item_ ? 1 : 2;
    break_lines(gap);
    int64_t number = number_in(list, "start", 1);
    ++depth_;
    for (const Node* child : children_of(list)) {
      if (tag_of(*child) != GUMBO_TAG_LI || is_left_out(*child)) {
        add(*child);
        continue;
      }
      const std::string marker = tag_of(list) == GUMBO_TAG_OL ? fmt::format("{}. ", number++) : "- ";
      put_block(prefixed(inside(*child).text_, marker, std::string(marker.size(), ' ')), 1);
    }
    --depth_;
    break_lines(gap);
  }

  std::vector<std::string> cells_of(const Node& row) const {
    std::vector<std::string> cells;
    for (const Node* cell : children_of(row)) {
      if (!is_element(*cell) || is_left_out(*cell)) continue;
      cells.push_back(text::replace_all(inside(*cell).one_line(), "|", "\\|"));
      cells.resize(cells.size() +
                   static_cast<size_t>(std::clamp(number_in(*cell, "colspan", 1), 1, max_column_span) - 1));
    }
    return cells;
  }

  void add_table(const Node& table) {
    // One that only lays out the page.
    if (find_below(table, {GUMBO_TAG_TABLE, GUMBO_TAG_PRE, GUMBO_TAG_H1, GUMBO_TAG_H2})) return add_block(table, 2);
    std::vector<std::vector<std::string>> rows;
    size_t width = 0;
    walk(table, [&](const Node& node) {
      if (is_left_out(node)) return false;
      if (tag_of(node) == GUMBO_TAG_CAPTION) add_block(node, 2);
      if (tag_of(node) == GUMBO_TAG_TR) width = std::max(width, rows.emplace_back(cells_of(node)).size());
      return !is_one_of(tag_of(node), {GUMBO_TAG_TR, GUMBO_TAG_CAPTION});
    });
    if (width == 0) return;
    rows.front().resize(width);
    rows.emplace(rows.begin() + 1, width, "---");
    break_lines(2);
    for (const auto& row : rows) put_block(fmt::format("| {} |", text::join(row, " | ")), 1);
    break_lines(2);
  }

  void add_block(const Node& node, size_t gap) {
    break_lines(gap);
    add_children(node);
    break_lines(gap);
  }

  void add(const Node& node) {
    if (is_text(node)) return add_words(node.v.text.text);
    if (!is_element(node) || is_left_out(node)) return;
    if (depth_ > max_depth) return add_words(verbatim_text(node));
    const GumboTag tag = tag_of(node);
    if (tag >= GUMBO_TAG_H1 && tag <= GUMBO_TAG_H6) {
      const std::string marks(static_cast<size_t>(tag - GUMBO_TAG_H1 + 1), '#');
      return put_block(prefixed(inside(node).one_line(), marks + " ", ""));
    }
    switch (tag) {
      case GUMBO_TAG_A: return add_link(node);
      case GUMBO_TAG_IMG: return add_image(node);
      case GUMBO_TAG_B:
      case GUMBO_TAG_STRONG: return add_marked(node, "**");
      case GUMBO_TAG_I:
      case GUMBO_TAG_EM: return add_marked(node, "*");
      case GUMBO_TAG_S:
      case GUMBO_TAG_DEL: return add_marked(node, "~~");
      case GUMBO_TAG_SUP: return put_between("^", inside(node), "");
      case GUMBO_TAG_CODE:
      case GUMBO_TAG_KBD:
      case GUMBO_TAG_TT: return find_below(node, {GUMBO_TAG_PRE}) ? add_children(node) : add_code(node);
      case GUMBO_TAG_PRE: return add_code_block(node);
      case GUMBO_TAG_BLOCKQUOTE: return put_block(prefixed(inside(node).text_, "> ", "> "));
      case GUMBO_TAG_UL:
      case GUMBO_TAG_OL: return add_list(node);
      case GUMBO_TAG_TABLE: return add_table(node);
      case GUMBO_TAG_HR: return put_block("---");
      case GUMBO_TAG_BR: breaks_ = std::min<size_t>(breaks_ + 1, 2); return;
      case GUMBO_TAG_INPUT:
        if (attribute(node, "type") == "checkbox") add_words(has_attribute(node, "checked") ? "[x] " : "[ ] ");
        return;
      default: break;
    }
    if (is_one_of(
            tag, {GUMBO_TAG_P, GUMBO_TAG_SECTION, GUMBO_TAG_ARTICLE, GUMBO_TAG_MAIN, GUMBO_TAG_HEADER, GUMBO_TAG_FOOTER,
                  GUMBO_TAG_ASIDE, GUMBO_TAG_FIGURE, GUMBO_TAG_DL, GUMBO_TAG_DETAILS, GUMBO_TAG_FORM}))
      return add_block(node, 2);
    if (is_one_of(tag, {GUMBO_TAG_DIV, GUMBO_TAG_LI, GUMBO_TAG_DT, GUMBO_TAG_DD, GUMBO_TAG_TR, GUMBO_TAG_SUMMARY,
                        GUMBO_TAG_FIGCAPTION, GUMBO_TAG_ADDRESS, GUMBO_TAG_CENTER, GUMBO_TAG_FIELDSET}))
      return add_block(node, 1);
    add_children(node);
    space_ = space_ || is_one_of(tag, {GUMBO_TAG_TD, GUMBO_TAG_TH, GUMBO_TAG_BUTTON, GUMBO_TAG_LABEL});
  }

  int depth_;
  std::string text_;
  size_t breaks_ = 0;
  bool space_ = false;
  bool began_with_space_ = false;
  bool in_item_ = false;
};

// Each tag costs the parser a pass over the open elements. Only those that never close by themselves are counted.
bool nests_too_deeply(std::string_view html) {
  int open = 0;
  for (text::take_until(html, '<'); !html.empty() && open <= max_open_elements; text::take_until(html, '<')) {
    const bool closes = html.starts_with('/');
    const std::string_view start = html.substr(closes ? 1 : 0, 12);
    const std::string_view name = start.substr(0, start.find_first_of("> \n"));
    if (is_one_of(gumbo_tagn_enum(name.data(), static_cast<unsigned>(name.size())),
                  {GUMBO_TAG_DIV, GUMBO_TAG_SPAN, GUMBO_TAG_SECTION, GUMBO_TAG_BLOCKQUOTE, GUMBO_TAG_UL, GUMBO_TAG_OL,
                   GUMBO_TAG_TABLE, GUMBO_TAG_B, GUMBO_TAG_I, GUMBO_TAG_FONT}))
      open = std::max(open + (closes ? -1 : 1), 0);
  }
  return open > max_open_elements;
}

// The tree is dropped in one piece: gumbo's own way recurses as deep as the page nests.
struct Arena {
  std::pmr::monotonic_buffer_resource memory;
  size_t used = 0;

  static void* allocate(void* arena, size_t size) {
    auto& self = *static_cast<Arena*>(arena);
    self.used += size;
    if (self.used > max_parser_bytes) throw std::bad_alloc();
    return self.memory.allocate(size, alignof(void*));
  }
};

}  // namespace

Result<std::string> html_to_markdown(std::string_view html) try {
  if (nests_too_deeply(html)) return fail("TOO_LARGE", "it nests more than {} elements", max_open_elements);
  Arena arena;
  GumboOptions options = kGumboDefaultOptions;
  options.allocator = Arena::allocate;
  options.deallocator = [](void* /*arena*/, void* /*block*/) {};
  options.userdata = &arena;
  options.max_errors = 0;
  const Node& root = *gumbo_parse_with_options(&options, html.data(), html.size())->root;

  Writer page;
  page.add_children(root);
  Writer title;
  const Node* head = find_below(root, {GUMBO_TAG_HEAD});
  if (const Node* node = head ? find_below(*head, {GUMBO_TAG_TITLE}) : nullptr) title.add_children(*node);
  return (title.text().empty() ? "" : fmt::format("Title: {}\n\n", title.text())) + page.text();
} catch (const std::bad_alloc&) {
  return fail("TOO_LARGE", "parsing it needs more than {} bytes of memory", max_parser_bytes);
}

}  // namespace dsh::world

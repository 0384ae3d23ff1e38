#include <random>

#include "base/json_series.h"
#include "base/sse.h"
#include "base/text.h"
#include "support.h"

namespace dsh::test {
namespace {

Task<int> failing(Trace& trace) {
  const Finally note([&] { trace.emplace_back("inner ends"); });
  co_await next_pass();
  co_return fail("BROKEN", "on purpose");
}

Task<int> calling(Trace& trace) {
  const Finally note([&] { trace.emplace_back("outer ends"); });
  co_await failing(trace);
  trace.emplace_back("outer goes on");
  co_return 1;
}

TEST(Task, AFailureEndsItsCallersInsideOut) {
  run([] -> Task<> {
    Trace trace;
    const Result<int> outcome = co_await attempt(calling(trace));
    EXPECT_EQ(code_of(outcome), "BROKEN");
    EXPECT_THAT(trace, ElementsAre("inner ends", "outer ends"));
  }());
}

TEST(Task, AnExceptionBecomesAnError) {
  run([] -> Task<> {
    const Result<int> outcome = co_await attempt([] -> Task<int> { co_return std::stoi("no number"); }());
    EXPECT_EQ(code_of(outcome), "INTERNAL");
  }());
}

TEST(Canceller, TellsItsOwnLimitFromItsParentsStop) {
  run([] -> Task<> {
    Canceller parent;
    Canceller limited(parent.token());
    const Canceller following(parent.token());
    limited.cancel_after(Millis(1));
    EXPECT_EQ(code_of(co_await attempt(sleep_for(Millis(60'000), limited.token()))), "ABORTED");
    EXPECT_TRUE(limited.timed_out());
    EXPECT_FALSE(following.token().stop_requested());
    parent.cancel();
    EXPECT_TRUE(following.token().stop_requested());
    EXPECT_FALSE(following.timed_out());
  }());
}

enum class Tone : uint8_t { calm, loud };
constexpr auto names_of(Tone /*tag*/) { return std::to_array<std::string_view>({"calm", "loud"}); }

struct Greeting {
  std::string name;
  int times = 1;
  std::vector<Tone> tones;

  void describe(Fields& fields) {
    fields.required("name", name, "Who.");
    fields.optional("times", times).between(1, 10);
    fields.sparse("tones", tones);
  }
};

std::string problem_with(std::string_view text) {
  const auto parsed = from_json<Greeting>(parse_json(text).value(), UnknownKeys::refuse);
  return parsed ? "none" : parsed.error().message;
}

TEST(Describe, OneDeclarationGivesTextSchemaAndChecks) {
  EXPECT_EQ(to_json_text(Greeting{"Ada"}), R"({"name":"Ada","times":1})");
  EXPECT_EQ(to_json_text(Json(CodecFor<Greeting>::schema())),
            R"({"type":"object","properties":{"name":{"type":"string","description":"Who."},)"
            R"("times":{"type":"integer","minimum":1,"maximum":10,"default":1},)"
            R"("tones":{"type":"array","items":{"type":"string","enum":["calm","loud"]}}},"required":["name"]})");
  EXPECT_EQ(problem_with(R"({"name":"a","times":2.0,"tones":null})"), "none");
  EXPECT_EQ(problem_with("{}"), "name: is required");
  EXPECT_EQ(problem_with(R"({"name":"a","times":11})"), "times: expected at most 10, found 11");
  EXPECT_EQ(problem_with(R"({"name":"a","times":1.5})"), "times: expected a whole number, found 1.5");
  EXPECT_EQ(problem_with(R"({"name":"a","time":1})"), R"(time: unknown key (did you mean "times"?))");
  EXPECT_EQ(problem_with(R"({"name":"a","tones":["calm","lud"]})"),
            R"(tones.1: expected one of calm, loud, found "lud" (did you mean "loud"?))");
}

TEST(Json, LoneSurrogatesAreReplacedAndPairsKept) {
  EXPECT_EQ(string_of(parse_json(R"("\ud83d a \ude00 \ud83d\ude00 \\ud83d")").value()), "\uFFFD a \uFFFD 😀 \\ud83d");
}

TEST(Json, AnyBytesAreWrittenAsTheirCleanForm) {
  for (unsigned seed = 0; seed < 2000; ++seed) {
    std::mt19937 random(seed);
    std::string bytes(random() % 40, ' ');
    for (char& byte : bytes) byte = static_cast<char>(random() % (seed % 2 == 0 ? 256 : 128));
    const std::string written = to_json_text(bytes);
    ASSERT_TRUE(text::is_clean(written));
    ASSERT_EQ(string_of(parse_json(written).value()), text::clean(bytes));
  }
}

TEST(JsonSeries, GivesWhatAFullParseWould) {
  const auto parts = std::to_array<std::string_view>(
      {"", "a", "word", "é", "\\n", "\\\"", "\\ud83d", "\\", "\"", "\n", R"(","x":")", "dsh-json-series-hole0"});
  const auto shapes = std::to_array<std::string_view>(
      {R"({"id":"c","d":[{"text":"@"}],"end":null})", R"({"@":"key","text":"t"})", R"({"a":"@","a":"twice"})",
       R"(["@","@"])", R"("@")", R"({"n":#,"text":"@","pad":"@"})", R"([-#,#.5,"@"])", "#"});
  const auto numbers = std::to_array<std::string_view>(
      {"1", "27", "300", "0", "01", "", "-4", "1e3", "null", "\"s\"", "99999999999999999999"});
  for (unsigned seed = 0; seed < 500; ++seed) {
    std::mt19937 random(seed);
    JsonSeries series;
    std::string_view shape = shapes[0];
    for (int count = 0; count < 40; ++count) {
      if (random() % 8 == 0) shape = shapes[random() % shapes.size()];
      const std::string counted =
          text::replace_all(shape, "#", numbers[random() % (count % 3 == 0 ? numbers.size() : 3)]);
      const std::string document =
          text::replace_all(counted, "@", std::string(parts[random() % 4]).append(parts[random() % parts.size()]));
      const Result<Json> expected = parse_json(document);
      const Result<const Json*> actual = series.parse(document);
      ASSERT_EQ(actual ? to_json_text(**actual) : "invalid", expected ? to_json_text(*expected) : "invalid")
          << document;
    }
  }
}

TEST(Text, CutsFallBetweenCharacters) {
  EXPECT_EQ(text::head("aé😀", 6), "aé");
  EXPECT_EQ(text::tail("😀éa", 6), "éa");
  EXPECT_EQ(text::first_characters("😀éab", 2), "😀é");
  EXPECT_EQ(text::whole_characters("é\xF0\x9F\x98"), "é");
  EXPECT_EQ(text::whole_characters("é😀"), "é😀");
  EXPECT_EQ(text::printable("a\x1B[2J\u009B\r\n\tb"), "a\uFFFD[2J\uFFFD\n\tb");
}

TEST(Sse, TheEventsDoNotDependOnWhereTheStreamIsCut) {
  const std::string_view stream =
      "\xEF\xBB\xBF"
      "data: one\r\n\r\n: comment\n\nevent: x\ndata:two\ndata:  lines\n\ndata: last";
  for (size_t piece = 1; piece <= stream.size(); ++piece) {
    Trace events;
    SseParser parser([&](std::string_view data) -> Result<> {
      events.emplace_back(data);
      return {};
    });
    for (size_t at = 0; at < stream.size(); at += piece) ASSERT_TRUE(parser.feed(stream.substr(at, piece)));
    ASSERT_TRUE(parser.finish());
    ASSERT_THAT(events, ElementsAre("one", "two\n lines", "last"));
  }
}

}  // namespace
}  // namespace dsh::test

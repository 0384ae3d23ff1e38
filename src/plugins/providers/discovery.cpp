#include "plugins/providers/discovery.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"

namespace dsh::providers {
namespace {

constexpr Millis answer_limit{10'000};
using Profiles = std::vector<ModelProfile>;

const Json& at(const Json& value, std::string_view path) {
  const Json* found = &value;
  while (!path.empty()) found = &member(*found, text::take_until(path, '/'));
  return *found;
}

std::optional<int64_t> size_at(const Json& value, std::initializer_list<std::string_view> paths) {
  for (const std::string_view path : paths) {
    if (const int64_t size = integer_of(at(value, path)); size > 0) return std::min(size, int64_t{1} << 32);
  }
  return {};
}

bool lists(const Json& words, std::string_view word) {
  return std::ranges::any_of(array_of(words), [&](const Json& listed) { return string_of(listed) == word; });
}

std::vector<Modality> input_with(bool images) {
  return images ? std::vector{Modality::text, Modality::image} : std::vector{Modality::text};
}

Efforts efforts_where(const std::function<bool(const Efforts::Level&)>& offered) {
  Efforts efforts;
  for (size_t level = 0; level < names_of(Effort()).size(); ++level) {
    if (auto named = Efforts::standard(static_cast<Effort>(level)); offered(named)) efforts.names.insert(named);
  }
  return efforts;
}

std::string in_url(std::string_view id) {
  std::string escaped;
  for (const char letter : id) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool plain = std::isalnum(byte) != 0 || std::string_view("-._~:/").contains(letter);
    escaped += plain ? std::string(1, letter) : fmt::format("%{:02X}", byte);
  }
  return escaped;
}

// An entry of /models, with what vLLM, OpenRouter and others add to OpenAI's.
ModelProfile from_openai(const Json& entry) {
  ModelProfile model{{.name = std::string(string_of(member(entry, "name"))),
                      .context_window = size_at(entry, {"max_model_len", "top_provider/context_length",
                                                        "context_length", "context_window", "max_context_length"}),
                      .max_tokens = size_at(entry, {"top_provider/max_completion_tokens", "max_completion_tokens"})},
                     std::string(string_of(member(entry, "id")))};
  if (const Json& input = at(entry, "architecture/input_modalities"); input.is_array())
    model.input = input_with(lists(input, "image"));
  if (const Json& taken = member(entry, "supported_parameters"); taken.is_array()) {
    const Json& levels = at(entry, "reasoning/supported_efforts");
    model.efforts = efforts_where([&](const Efforts::Level& level) {
      if (!lists(taken, "reasoning")) return false;
      if (level.first == Effort::off) return at(entry, "reasoning/mandatory") != true;
      return array_of(levels).empty() || lists(levels, level.second);
    });
  }
  return model;
}

ModelProfile from_anthropic(const Json& entry) {
  ModelProfile model{{.name = std::string(string_of(member(entry, "display_name"))),
                      .context_window = size_at(entry, {"max_input_tokens"}),
                      .max_tokens = size_at(entry, {"max_tokens"})},
                     std::string(string_of(member(entry, "id")))};
  if (!member(entry, "capabilities").is_object()) return model;
  const auto supported = [&](std::string_view what) -> const Json& {
    return at(entry, fmt::format("capabilities/{}/supported", what));
  };
  const bool adaptive = supported("thinking/types/adaptive") == true;
  model.input = input_with(supported("image_input") == true);
  model.compat.adaptive_thinking = adaptive;
  model.efforts = efforts_where([&](const Efforts::Level& level) {
    if (supported("thinking") != true) return false;
    if (level.first == Effort::off) return supported("thinking/types/disabled") != false;
    return !adaptive || supported("effort/" + level.second) == true;
  });
  return model;
}

ModelProfile from_gemini(const Json& entry) {
  const std::string_view name = string_of(member(entry, "name"));
  return {{.name = std::string(string_of(member(entry, "displayName"))),
           .context_window = size_at(entry, {"inputTokenLimit"}),
           .max_tokens = size_at(entry, {"outputTokenLimit"})},
          std::string(name.substr(name.find('/') + 1))};
}

// The window is that of one slot, which is all that a request gets.
ModelTraits from_llama_cpp(const Json& properties) {
  return {.context_window = size_at(properties, {"default_generation_settings/n_ctx"}),
          .input = input_with(at(properties, "modalities/vision") == true)};
}

bool can_chat(const Json& entry, std::string_view id) {
  // Most servers do not say, and list their other models too.
  constexpr std::array other_work{"embed",      "tts",  "whisper",   "transcribe", "dall-e",  "realtime",
                                  "moderation", "sora", "gpt-image", "-audio",     "davinci", "babbage"};
  const Json& methods = member(entry, "supportedGenerationMethods");
  const Json& parameters = member(entry, "supported_parameters");
  return !id.empty() && std::ranges::none_of(other_work, [&](const char* word) { return id.contains(word); }) &&
         (methods.is_null() || lists(methods, "generateContent")) &&
         (parameters.is_null() || lists(parameters, "tools"));
}

struct Asker {
  const Endpoint& endpoint;
  Stop stop;

  Task<Json> get(std::string path, Millis limit = answer_limit) const {
    return endpoint.ask(std::move(path), nullptr, limit, stop);
  }
  Task<Json> post_model(std::string path, std::string id, Millis limit = answer_limit) const {
    return endpoint.ask(std::move(path), {{"model", id}, {"stream", false}}, limit, stop);
  }
  Millis loading_limit() const { return Millis(endpoint.route().limits.idle_ms); }

  Task<Profiles> list(std::string path, std::string_view key, ModelProfile (*read)(const Json&)) const {
    const Json answer = co_await get(std::move(path));
    if (!answer.is_array() && !member(answer, key).is_array())
      co_return fail("MALFORMED_RESPONSE", "the server's answer is no list of models");
    Profiles models;
    for (const Json& entry : array_of(answer.is_array() ? answer : member(answer, key))) {
      if (ModelProfile model = read(entry); can_chat(entry, model.id)) models.push_back(std::move(model));
    }
    co_return models;
  }

  // Ollama cuts a prompt to the context that it has allotted, which is usually far below the model's own.
  Task<ModelTraits> ollama_model(std::string id, const Json& running) const {
    const Json shown = co_await post_model("//api/show", id);
    const Json& abilities = member(shown, "capabilities");
    ModelTraits model{.input = input_with(lists(abilities, "vision"))};
    model.efforts = efforts_where([&](const Efforts::Level& level) {
      return lists(abilities, "thinking") && level.first != Effort::minimal && level.first <= Effort::high;
    });
    for (const Json& loaded : array_of(member(running, "models"))) {
      const std::string name = text::lower_ascii(string_of(member(loaded, "name")));
      if (name == text::lower_ascii(id) || name == text::lower_ascii(id) + ":latest")
        model.context_window = size_at(loaded, {"context_length"});
    }
    if (id.ends_with("cloud")) {
      const Json& info = member(shown, "model_info");
      model.context_window =
          size_at(info, {fmt::format("{}.context_length", string_of(member(info, "general.architecture")))});
    }
    co_return model;
  }

  Task<Profiles> ollama_models() const {
    Profiles models = co_await list("//api/tags", "models", from_ollama_tag);
    const Json running = co_await get("//api/ps");
    for (ModelProfile& model : models)
      model.overlay((co_await attempt(ollama_model(model.id, running))).value_or(ModelTraits()));
    co_return models;
  }

  static ModelProfile from_ollama_tag(const Json& entry) { return {{}, std::string(string_of(member(entry, "name")))}; }
};

}  // namespace

Task<ModelTraits> discover_model(const Endpoint& endpoint, std::string id, Stop stop) {
  const Asker asker{endpoint, stop};
  ModelTraits found;
  switch (endpoint.route().catalog) {
    case Catalog::none: break;
    case Catalog::openai:
      for (const ModelProfile& model : co_await discover_models(endpoint, stop)) {
        if (model.id == id) found.overlay(model);
      }
      break;
    case Catalog::anthropic: found.overlay(from_anthropic(co_await asker.get("/models/" + in_url(id)))); break;
    case Catalog::openrouter:
      found.overlay(from_openai(member(co_await asker.get("/model/" + in_url(id)), "data")));
      break;
    case Catalog::gemini: found.overlay(from_gemini(co_await asker.get("//v1beta/models/" + in_url(id)))); break;
    case Catalog::ollama:
      // With no prompt, this loads the model just as the first request would.
      if (!id.ends_with("cloud")) co_await asker.post_model("//api/generate", id, asker.loading_limit());
      found = co_await asker.ollama_model(id, co_await asker.get("//api/ps"));
      break;
    case Catalog::llama_cpp:
      found = from_llama_cpp(co_await asker.get("//props?model=" + in_url(id), asker.loading_limit()));
      break;
  }
  co_return found;
}

Task<Profiles> discover_models(const Endpoint& endpoint, Stop stop) {
  const Asker asker{endpoint, std::move(stop)};
  const Catalog catalog = endpoint.route().catalog;
  if (catalog == Catalog::none) co_return {};
  if (catalog == Catalog::anthropic) co_return co_await asker.list("/models?limit=1000", "data", from_anthropic);
  if (catalog == Catalog::gemini) co_return co_await asker.list("//v1beta/models?pageSize=1000", "models", from_gemini);
  if (catalog == Catalog::ollama) co_return co_await asker.ollama_models();
  Profiles models = co_await asker.list("/models", "data", from_openai);
  if (catalog == Catalog::llama_cpp && models.size() == 1)
    models[0].overlay(from_llama_cpp(co_await asker.get("//props")));
  co_return models;
}

}  // namespace dsh::providers

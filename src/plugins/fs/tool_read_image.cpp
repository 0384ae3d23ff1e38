#include "plugins/attachments/attachments.h"
#include "plugins/fs/file_tools.h"
#include "plugins/llm/llm.h"
#include "plugins/tools/path_argument.h"

namespace dsh {
namespace {

constexpr const char* description = "Look at a PNG, JPEG, WebP or GIF file. A large one is shrunk; crop it for detail.";

struct Args {
  std::string path;

  void describe(Fields& fields) { fields.required("file_path", path); }
};

struct Seen {
  std::string path;
  Attachment image;

  void describe(Fields& fields) {
    fields.required("path", path);
    fields.required("image", image);
  }
};

Task<> require_sight(const Context& ctx, ToolCall& call) {
  const auto* llm = ctx.find<Llm>();
  const auto header = call.session().surface().header;
  if (!llm || !header) co_return;
  const CallConfig& model = header->config;
  if ((co_await llm->model(call.agent.scope(), model.provider, model.model, call.stop)).takes_images) co_return;
  co_await fail(
      "UNSUPPORTED_CONTENT",
      "the model {}/{} takes no images. Inspect the file with a command, or tell the user, who can change the "
      "model or declare its image input in settings.yaml",
      model.provider, model.model);
}

Task<Seen> read_image(const Context& ctx, const FileTools& files, const Args& args, ToolCall& call) {
  const std::string path = co_await path_argument(call, args.path);
  co_await require_sight(ctx, call);
  const auto store = [&] -> Result<Attachments*> {
    if (auto* attachments = ctx.find<Attachments>()) return attachments;
    return fail("MISSING_SERVICE", "images cannot be kept, because no attachments provider is active");
  };
  // One byte more shows that the file is too large.
  const size_t most = std::min((co_await store())->max_image_bytes() + 1, Fs::max_transfer_bytes);
  FileSlice file = co_await files.fs.read(files.policies.for_session(call.session()), path, 0, most, call.stop);
  std::string name = path.substr(path.rfind('/') + 1);
  co_return {path, co_await (co_await store())->add_image(std::move(file.bytes), std::move(name), call.stop)};
}

std::string render(const Seen& seen) {
  return fmt::format("<path>{}</path>\n<type>image</type>\nShown at {}x{} pixels.", seen.path, seen.image.width,
                     seen.image.height);
}

}  // namespace

Result<> add_read_image_tool(Context& ctx, Tools& tools, const FileTools& files) {
  DSH_TRY(tools.add(ctx, Tool<Args, Seen>{"read_image", description, Concurrency::parallel,
                                          std::bind_front(read_image, std::cref(ctx), files), render,
                                          [](const Seen& seen) { return std::vector{seen.image}; }}));
  return {};
}

}  // namespace dsh

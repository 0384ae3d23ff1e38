// Images in the home, named by their content. The dsh-image helper decodes them, away from the keys.
#include "base/bytes.h"
#include "base/helper_call.h"
#include "base/os/file.h"
#include "base/os/private_file.h"
#include "base/os/system.h"
#include "kernel/launch.h"
#include "kernel/plugin.h"
#include "plugins/attachments/attachments.h"
#include "plugins/attachments/protocol.h"

namespace dsh {
namespace {

constexpr std::string_view id_prefix = "sha256:";
constexpr size_t max_object_bytes = 100 << 20;
constexpr Millis decoding_limit{20'000};

struct Config {
  int max_image_bytes = 20 << 20;
  image::Limits limits;
  int concurrency = 2;

  void describe(Fields& fields) {
    fields.optional("maxImageBytes", max_image_bytes, "The largest file that is taken.").between(1, max_object_bytes);
    limits.describe(fields);
    fields.optional("imageCompressionConcurrency", concurrency, "How many images are decoded at once.").between(1, 8);
  }
};

Task<WithBytes<image::Normalized>> ask_helper(image::Limits limits, std::string bytes, Stop stop) {
  const std::string helper = os::join_path(os::parent_path(co_await os::own_executable()), "dsh-image");
  auto reply = co_await attempt(
      call_helper({helper}, image::Normalize{limits}, std::move(bytes), decoding_limit, std::move(stop)));
  if (!reply && (reply.error().code == "HELPER_TIMEOUT" || reply.error().code == "HELPER_LOST"))
    co_return fail("INVALID_IMAGE", "it cannot be decoded: {}", reply.error().message);
  co_return co_await std::move(reply);
}

class LocalAttachments : public Attachments {
 public:
  LocalAttachments(const Config& config, std::string folder) : config_(config), folder_(std::move(folder)) {}

  size_t max_image_bytes() const override { return static_cast<size_t>(config_.max_image_bytes); }

  Task<Attachment> add_image(std::string bytes, std::string name, Stop stop) override {
    if (bytes.size() > max_image_bytes())
      co_return fail("IMAGE_TOO_LARGE", "{}: it is larger than {} bytes", name, max_image_bytes());
    const auto image = co_await attempt(normalize(std::move(bytes), std::move(stop)));
    if (!image) co_return fail(image.error().code, "{}: {}", name, image.error().message);
    std::string digest;
    const Result<> stored = co_await attempt(blocking([&] {
      digest = sha256_hex(image->bytes);
      return os::publish_private_file(path_of(digest), image->bytes);
    }));
    if (!stored) co_return fail("ATTACHMENT_WRITE_FAILED", "{}: {}", name, stored.error().message);
    co_return {.id = std::string(id_prefix) + digest,
               .media_type = image->value.lossless ? "image/png" : "image/jpeg",
               .bytes = std::ssize(image->bytes),
               .width = image->value.width,
               .height = image->value.height,
               .name = std::move(name)};
  }

  Task<std::string> read(Attachment attachment) override {
    // The id comes from a log, which may have been imported, and becomes a path.
    const std::string digest = attachment.id.starts_with(id_prefix) ? attachment.id.substr(id_prefix.size()) : "";
    if (digest.size() != 64 || digest.find_first_not_of("0123456789abcdef") != std::string::npos)
      co_return fail("INVALID_ATTACHMENT_REF", "\"{}\" is not the id of an attachment", attachment.id);
    std::string bytes;
    co_await blocking([&] -> Result<> {
      const std::string path = path_of(digest);
      Result<std::string> found = os::read_file(path, max_object_bytes);
      if (!found) {
        return fail(found.error().code == "NOT_FOUND" ? "ATTACHMENT_NOT_FOUND" : "ATTACHMENT_READ_FAILED", "{}",
                    found.error().message);
      }
      bytes = std::move(*found);
      return sha256_hex(bytes) == digest ? Result<>() : fail("ATTACHMENT_CORRUPT", "{} is damaged", path);
    });
    co_return bytes;
  }

 private:
  std::string path_of(std::string_view digest) const {
    return fmt::format("{}/{}/{}", folder_, digest.substr(0, 2), digest);
  }

  Task<WithBytes<image::Normalized>> normalize(std::string bytes, Stop stop) {
    co_await helper_ended_.until([this] { return helpers_ < config_.concurrency; }, stop);
    ++helpers_;
    const Finally release([this] {
      --helpers_;
      helper_ended_.notify();
    });
    co_return co_await ask_helper(config_.limits, std::move(bytes), std::move(stop));
  }

  const Config& config_;
  std::string folder_;
  int helpers_ = 0;
  Condition helper_ended_;
};

void apply(Context& ctx, const Config& config, Launch& launch) {
  ctx.provide<Attachments, LocalAttachments>(config, os::join_path(launch.home, attachment_objects_folder));
}

}  // namespace

Plugin attachment_local_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh

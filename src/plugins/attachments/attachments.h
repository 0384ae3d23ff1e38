// The `attachments` seam: keeps the images that messages name, so that the log never holds their bytes.
#pragma once

#include "base/async.h"
#include "plugins/llm/message.h"

namespace dsh {

class Attachments {
 public:
  static constexpr std::string_view key = "attachments";
  virtual ~Attachments() = default;

  // Takes a PNG, JPEG, WebP or GIF, and stores it upright, without metadata, and small enough for any provider.
  // Fails with UNSUPPORTED_IMAGE_TYPE, INVALID_IMAGE, IMAGE_TOO_LARGE, IMAGE_TOO_MANY_PIXELS or
  // IMAGE_DIMENSION_TOO_LARGE. The message starts with `name`.
  virtual Task<Attachment> add_image(std::string bytes, std::string name, Stop stop) = 0;
  // The largest input that `add_image` takes, so that callers need read no further.
  virtual size_t max_image_bytes() const = 0;
  // Fails with INVALID_ATTACHMENT_REF, ATTACHMENT_NOT_FOUND, ATTACHMENT_CORRUPT or ATTACHMENT_READ_FAILED.
  virtual Task<std::string> read(Attachment attachment) = 0;
};

// Where `attachment-local` keeps the object `sha256:<hex>`, under the home: `<this>/<hex[0:2]>/<hex>`.
// Adding an image again renews its file's time.
inline constexpr std::string_view attachment_objects_folder = "attachments/v1/objects";

}  // namespace dsh

// What `attachment-local` asks of the dsh-image helper. The image travels as the attached bytes, both ways.
#pragma once

#include "base/describe.h"

namespace dsh::image {

struct Limits {
  int64_t max_pixels = 64'000'000;
  int max_dimension = 16'383;
  // Anthropic's limit for a request with more than 20 images.
  int stored_dimension = 2000;
  int stored_bytes = 1 << 20;

  void describe(Fields& fields) {
    fields.optional("maxImagePixels", max_pixels, "The largest width times height that is decoded.").between(1, 5e8);
    fields.optional("maxImageDimension", max_dimension, "The longest side that is decoded.").between(1, 65'535);
    fields.optional("normalizedImageMaxDimension", stored_dimension, "A longer side is shrunk to this.").at_least(1);
    fields.optional("normalizedImageMaxBytes", stored_bytes, "The most that a stored image takes.").at_least(4096);
  }
};

struct Normalized {
  bool lossless = false;  // PNG, or else JPEG.
  int width = 0;
  int height = 0;

  void describe(Fields& fields) {
    fields.required("lossless", lossless);
    fields.required("width", width).at_least(1);
    fields.required("height", height).at_least(1);
  }
};

struct Normalize : Limits {
  static constexpr std::string_view method = "normalize";
  using Reply = Normalized;
};

}  // namespace dsh::image

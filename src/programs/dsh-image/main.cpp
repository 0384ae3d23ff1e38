// dsh-image: makes one untrusted image fit to be sent to a model. It answers plugins/attachments/protocol.h on its
// standard streams, sealed off from files, processes and the network. Only dsh runs it.
#include <webp/encode.h>

#include <cmath>

#include "base/os/seal.h"
#include "base/os/supervisor.h"
#include "base/os/system.h"
#include "base/rpc.h"
#include "programs/dsh-image/codecs.h"

namespace dsh::image {
namespace {

int longer_side(const Picture& picture) { return std::max(picture.width, picture.height); }

// libwebp's scaler averages areas, which keeps small print legible.
Result<> shrink(Picture& picture, int side) {
  if (longer_side(picture) <= side) return {};
  WebPPicture scaled{.use_argb = 1,
                     .width = picture.width,
                     .height = picture.height,
                     .argb = picture.pixels.data(),
                     .argb_stride = picture.width};
  const double factor = static_cast<double>(side) / longer_side(picture);
  for (int* length : {&picture.width, &picture.height})
    *length = std::max(1, static_cast<int>(std::lround(*length * factor)));
  if (WebPPictureRescale(&scaled, picture.width, picture.height) == 0)
    return fail("INVALID_IMAGE", "it cannot be scaled");
  picture.pixels.assign(scaled.argb, scaled.argb + ptrdiff_t{picture.width} * picture.height);
  WebPPictureFree(&scaled);
  return {};
}

void turn_upright(Picture& picture) {
  const int orientation = picture.orientation;
  if (orientation < 2 || orientation > 8) return;
  const bool transposed = orientation >= 5;
  const bool from_right = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool from_bottom = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  const auto width = static_cast<size_t>(picture.width);
  const auto height = static_cast<size_t>(picture.height);
  std::vector<uint32_t> upright(picture.pixels.size());
  for (size_t y = 0; y < height; ++y) {
    for (size_t x = 0; x < width; ++x) {
      upright[transposed ? x * height + y : y * width + x] =
          picture.pixels[(from_bottom ? height - 1 - y : y) * width + (from_right ? width - 1 - x : x)];
    }
  }
  picture.pixels = std::move(upright);
  if (transposed) std::swap(picture.width, picture.height);
}

// Always encodes anew: that drops metadata, such as where a photo was taken, and every provider takes PNG and JPEG.
RpcPeer::Replied<Normalize> normalize(Normalize limits, std::string file) {
  Picture picture = co_await decode(file, limits);
  co_await shrink(picture, limits.stored_dimension);
  turn_upright(picture);
  const auto fits = [&] { return std::ssize(file) <= limits.stored_bytes; };
  if (picture.lossless) {
    file = co_await encode_png(picture);
    if (fits()) co_return {{true, picture.width, picture.height}, std::move(file)};
  }
  while (true) {
    for (const int quality : {88, 75}) {
      file = encode_jpeg(picture, quality);
      if (fits()) co_return {{false, picture.width, picture.height}, std::move(file)};
    }
    co_await shrink(picture, longer_side(picture) * 3 / 4);
  }
}

Task<> answer_host() {
  os::Pipe channel = os::take_standard_streams();
  RpcPeer peer(std::move(channel.read), std::move(channel.write));
  co_await os::seal_self();
  peer.serve<Normalize>(normalize);
  co_await peer.until_closed();
  co_await peer.join();
}

}  // namespace
}  // namespace dsh::image

int main() try {
  const dsh::Result<> outcome = dsh::run_loop(dsh::image::answer_host());
  if (!outcome) dsh::os::write_stderr("dsh-image: " + outcome.error().message + "\n");
  return outcome ? 0 : 125;
} catch (...) {
  return 125;
}

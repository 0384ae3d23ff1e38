#include "programs/dsh-image/codecs.h"

#include <gif_lib.h>
#include <libexif/exif-data.h>
#include <png.h>
#include <webp/decode.h>
#include <webp/demux.h>

#include <algorithm>
#include <bit>
#include <cstdio>
#include <cstring>
#include <stdexcept>
// These need <cstdio> first, and this order.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

namespace dsh::image {
namespace {

static_assert(std::endian::native == std::endian::little, "a pixel's bytes are taken to be B, G, R, A");

constexpr std::string_view exif_header{"Exif\0\0", 6};

const uint8_t* raw(std::string_view bytes) { return reinterpret_cast<const uint8_t*>(bytes.data()); }
uint8_t* row_of(Picture& picture, size_t row) {
  return reinterpret_cast<uint8_t*>(&picture.pixels[row * static_cast<size_t>(picture.width)]);
}
uint32_t opaque(uint32_t red, uint32_t green, uint32_t blue) { return 0xFF000000U | red << 16 | green << 8 | blue; }

size_t take(std::string_view& file, void* target, size_t count) {
  count = file.copy(static_cast<char*>(target), count);
  file.remove_prefix(count);
  return count;
}

// From the header alone, so that a decompression bomb costs nothing.
Result<> check_size(int64_t width, int64_t height, const Limits& limits) {
  if (width < 1 || height < 1) throw std::runtime_error("it has no pixels");
  if (std::max(width, height) > limits.max_dimension) {
    return fail("IMAGE_DIMENSION_TOO_LARGE", "it is {}x{} pixels, and a side may have at most {}", width, height,
                limits.max_dimension);
  }
  if (width * height > limits.max_pixels)
    return fail("IMAGE_TOO_MANY_PIXELS", "it is {}x{} pixels, and the limit is {}", width, height, limits.max_pixels);
  return {};
}

Result<Picture> blank(int64_t width, int64_t height, const Limits& limits) {
  DSH_TRY(check_size(width, height, limits));
  return Picture{static_cast<int>(width), static_cast<int>(height),
                 std::vector<uint32_t>(static_cast<size_t>(width * height))};
}

int orientation_in(const uint8_t* data, size_t size) {
  std::string block(reinterpret_cast<const char*>(data), size);
  if (!block.starts_with(exif_header)) block.insert(0, exif_header);
  ExifData* exif = exif_data_new_from_data(raw(block), static_cast<unsigned>(block.size()));
  const ExifEntry* entry = exif ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
  return entry && entry->size >= 2 ? exif_get_short(entry->data, exif_data_get_byte_order(exif)) : 1;
}

Result<Picture> decode_png(std::string_view file, const Limits& limits) {
  png_structp png = png_create_read_struct(
      PNG_LIBPNG_VER_STRING, nullptr, [](png_structp, const char* message) { throw std::runtime_error(message); },
      [](png_structp, const char*) {});
  png_infop info = png_create_info_struct(png);
  png_set_read_fn(png, &file, [](png_structp source, png_bytep target, size_t count) {
    if (take(*static_cast<std::string_view*>(png_get_io_ptr(source)), target, count) < count)
      throw std::runtime_error("the file is cut short");
  });
  png_read_info(png, info);
  Picture picture = DSH_TRY(blank(png_get_image_width(png, info), png_get_image_height(png, info), limits));
  png_set_expand(png);
  png_set_scale_16(png);
  png_set_gray_to_rgb(png);
  png_set_bgr(png);
  png_set_add_alpha(png, 0xFF, PNG_FILLER_AFTER);
  std::vector<png_bytep> rows(static_cast<size_t>(picture.height));
  for (size_t row = 0; row < rows.size(); ++row) rows[row] = row_of(picture, row);
  png_read_image(png, rows.data());
  png_uint_32 size = 0;
  if (png_bytep exif = nullptr; png_get_eXIf_1(png, info, &size, &exif) != 0)
    picture.orientation = orientation_in(exif, size);
  return picture;
}

jpeg_error_mgr* throwing(jpeg_error_mgr& errors) {
  jpeg_std_error(&errors);
  errors.error_exit = [](j_common_ptr jpeg) {
    std::array<char, JMSG_LENGTH_MAX> message{};
    jpeg->err->format_message(jpeg, message.data());
    throw std::runtime_error(message.data());
  };
  errors.emit_message = [](j_common_ptr jpeg, int) {
    if (jpeg->err->msg_code == JWRN_JPEG_EOF) throw std::runtime_error("the file is cut short");
  };
  return &errors;
}

Result<Picture> decode_jpeg(std::string_view file, const Limits& limits) {
  jpeg_error_mgr errors{};
  jpeg_decompress_struct jpeg{.err = throwing(errors)};
  jpeg_create_decompress(&jpeg);
  jpeg_mem_src(&jpeg, raw(file), file.size());
  jpeg_save_markers(&jpeg, JPEG_APP0 + 1, 0xFFFF);
  jpeg_read_header(&jpeg, TRUE);
  DSH_TRY(check_size(jpeg.image_width, jpeg.image_height, limits));
  const unsigned excess =
      std::max(jpeg.image_width, jpeg.image_height) / static_cast<unsigned>(limits.stored_dimension);
  jpeg.scale_denom = std::bit_floor(std::clamp(excess, 1U, 8U));
  const bool inks = jpeg.out_color_space == JCS_CMYK;
  if (!inks) jpeg.out_color_space = JCS_EXT_BGRA;
  jpeg_start_decompress(&jpeg);
  Picture picture = DSH_TRY(blank(jpeg.output_width, jpeg.output_height, limits));
  picture.lossless = false;
  while (jpeg.output_scanline < jpeg.output_height) {
    JSAMPROW row = row_of(picture, jpeg.output_scanline);
    jpeg_read_scanlines(&jpeg, &row, 1);
  }
  if (inks) {
    for (uint32_t& pixel : picture.pixels) {
      // Adobe's files store each ink inverted.
      const auto [cyan, magenta, yellow, black] =
          std::bit_cast<std::array<uint8_t, 4>>(jpeg.saw_Adobe_marker != 0 ? pixel : ~pixel);
      pixel = opaque(1U * cyan * black / 255, 1U * magenta * black / 255, 1U * yellow * black / 255);
    }
  }
  for (jpeg_saved_marker_ptr marker = jpeg.marker_list; marker && picture.orientation == 1; marker = marker->next)
    picture.orientation = orientation_in(marker->data, marker->data_length);
  return picture;
}

Result<Picture> decode_webp(std::string_view file, const Limits& limits) {
  const WebPData data{raw(file), file.size()};
  const WebPDemuxer* parts = WebPDemux(&data);
  WebPIterator frame{};
  WebPBitstreamFeatures features{};
  if (!parts || WebPDemuxGetFrame(parts, 1, &frame) == 0 ||
      WebPGetFeatures(frame.fragment.bytes, frame.fragment.size, &features) != VP8_STATUS_OK)
    throw std::runtime_error("its header cannot be read");
  Picture picture = DSH_TRY(blank(features.width, features.height, limits));
  picture.lossless = features.format == 2 || features.has_alpha != 0;
  if (!WebPDecodeBGRAInto(frame.fragment.bytes, frame.fragment.size, row_of(picture, 0), picture.pixels.size() * 4,
                          picture.width * 4))
    throw std::runtime_error("its pixels cannot be read");
  if (WebPChunkIterator exif{}; WebPDemuxGetChunk(parts, "EXIF", 1, &exif) != 0)
    picture.orientation = orientation_in(exif.chunk.bytes, exif.chunk.size);
  return picture;
}

// Reads no further than the first frame, since each later one could be a bomb.
Result<Picture> decode_gif(std::string_view file, const Limits& limits) {
  const auto require = [](bool succeeded) {
    if (!succeeded) throw std::runtime_error("its first frame cannot be read");
  };
  const InputFunc read = [](GifFileType* source, GifByteType* target, int count) {
    return static_cast<int>(
        take(*static_cast<std::string_view*>(source->UserData), target, static_cast<size_t>(count)));
  };
  GifFileType* gif = DGifOpen(&file, read, nullptr);
  require(gif != nullptr);
  GraphicsControlBlock control{.TransparentColor = NO_TRANSPARENT_COLOR};
  GifRecordType record{};
  while (DGifGetRecordType(gif, &record) == GIF_OK && record == EXTENSION_RECORD_TYPE) {
    int code = 0;
    GifByteType* block = nullptr;
    require(DGifGetExtension(gif, &code, &block) == GIF_OK);
    if (block && code == GRAPHICS_EXT_FUNC_CODE) DGifExtensionToGCB(block[0], block + 1, &control);
    while (block) require(DGifGetExtensionNext(gif, &block) == GIF_OK);
  }
  require(record == IMAGE_DESC_RECORD_TYPE && DGifGetImageDesc(gif) == GIF_OK);
  const ColorMapObject* palette = gif->Image.ColorMap ? gif->Image.ColorMap : gif->SColorMap;
  require(palette != nullptr);
  Picture picture = DSH_TRY(blank(gif->Image.Width, gif->Image.Height, limits));
  std::vector<GifPixelType> line(static_cast<size_t>(picture.width));
  using Passes = std::vector<std::pair<size_t, size_t>>;
  for (const auto& [first, step] : gif->Image.Interlace ? Passes{{0, 8}, {4, 8}, {2, 4}, {1, 2}} : Passes{{0, 1}}) {
    for (size_t row = first; std::cmp_less(row, picture.height); row += step) {
      require(DGifGetLine(gif, line.data(), picture.width) == GIF_OK);
      std::ranges::transform(line, &picture.pixels[row * line.size()], [&](int index) {
        if (index == control.TransparentColor || index >= palette->ColorCount) return 0U;
        return opaque(palette->Colors[index].Red, palette->Colors[index].Green, palette->Colors[index].Blue);
      });
    }
  }
  return picture;
}

uint32_t over_white(uint32_t pixel) {
  const uint32_t alpha = pixel >> 24;
  if (alpha == 255) return pixel;
  const auto blend = [&](int shift) { return (pixel >> shift & 255) * alpha / 255 + 255 - alpha; };
  return opaque(blend(16), blend(8), blend(0));
}

}  // namespace

Result<Picture> decode(std::string_view file, const Limits& limits) try {
  if (file.starts_with("\x89PNG")) return decode_png(file, limits);
  if (file.starts_with("\xFF\xD8")) return decode_jpeg(file, limits);
  if (file.starts_with("GIF8")) return decode_gif(file, limits);
  if (file.starts_with("RIFF") && file.find("WEBP") == 8) return decode_webp(file, limits);
  return fail("UNSUPPORTED_IMAGE_TYPE", "it is not a PNG, JPEG, WebP or GIF image; convert it to one of those");
} catch (const std::runtime_error& error) {
  return fail("INVALID_IMAGE", "the image is damaged: {}", error.what());
}

Result<std::string> encode_png(const Picture& picture) {
  png_image png{.version = PNG_IMAGE_VERSION,
                .width = static_cast<png_uint_32>(picture.width),
                .height = static_cast<png_uint_32>(picture.height),
                .format = PNG_FORMAT_BGRA,
                .flags = PNG_IMAGE_FLAG_FAST};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
  std::string file(size, '\0');
  if (png_image_write_to_memory(&png, file.data(), &size, 0, picture.pixels.data(), 0, nullptr) == 0)
    return fail("INVALID_IMAGE", "it cannot be encoded: {}", png.message);
  file.resize(size);
  return file;
}

std::string encode_jpeg(const Picture& picture, int quality) {
  jpeg_error_mgr errors{};
  jpeg_compress_struct jpeg{.err = throwing(errors)};
  jpeg_create_compress(&jpeg);
  unsigned char* file = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&jpeg, &file, &size);
  jpeg.image_width = static_cast<JDIMENSION>(picture.width);
  jpeg.image_height = static_cast<JDIMENSION>(picture.height);
  jpeg.input_components = 4;
  jpeg.in_color_space = JCS_EXT_BGRA;
  jpeg_set_defaults(&jpeg);
  jpeg_set_quality(&jpeg, quality, TRUE);
  jpeg_start_compress(&jpeg, TRUE);
  std::vector<uint32_t> line(jpeg.image_width);
  while (jpeg.next_scanline < jpeg.image_height) {
    std::ranges::transform(std::span(picture.pixels).subspan(jpeg.next_scanline * line.size(), line.size()),
                           line.begin(), over_white);
    auto* row = reinterpret_cast<JSAMPROW>(line.data());
    jpeg_write_scanlines(&jpeg, &row, 1);
  }
  jpeg_finish_compress(&jpeg);
  return {reinterpret_cast<const char*>(file), size};
}

}  // namespace dsh::image

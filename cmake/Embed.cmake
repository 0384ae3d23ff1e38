# Compiles config/ and the demo into the program, for base/embedded.h.

file(GLOB_RECURSE embedded RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS config/* examples/demo/*)
set(entries "")
foreach(path IN LISTS embedded)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} hex HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
  string(APPEND entries "    {\"${path}\", \"${escaped}\"sv},\n")
endforeach()

set(DSH_EMBEDDED_SOURCE ${CMAKE_BINARY_DIR}/embedded_files.cpp)
file(CONFIGURE OUTPUT ${DSH_EMBEDDED_SOURCE} @ONLY CONTENT [[
#include "base/embedded.h"
using namespace std::string_view_literals;
static constexpr dsh::EmbeddedFile files[] = {
@entries@};
std::span<const dsh::EmbeddedFile> dsh::embedded_files() { return files; }
]])

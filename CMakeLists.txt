cmake_minimum_required(VERSION 3.25)
project(dsh-cpp VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)

option(DSH_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

# Omitting fields in a designated initialiser is how this code says "the default".
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wimplicit-fallthrough -Werror -Wno-missing-field-initializers)
add_compile_options(-fPIE -ffunction-sections -fdata-sections -fstack-protector-strong)
add_compile_options("SHELL:-Xclang -fno-pch-timestamp")  # For ccache.
add_link_options(-fuse-ld=lld-19 -Wl,--gc-sections,-z,relro,-z,now)
if(DSH_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
else()
  add_link_options(-static-libstdc++ -static-libgcc -Wl,-z,pack-relative-relocs,--icf=safe)
endif()

include(cmake/Libraries.cmake)
include(cmake/Curl.cmake)
include(cmake/Embed.cmake)
include(cmake/Layers.cmake)

dsh_layer(base)
target_sources(dsh_base PRIVATE ${DSH_EMBEDDED_SOURCE})
target_link_libraries(dsh_base PRIVATE dsh_curl ${DSH_LIBRARIES})
dsh_layer(kernel ON_TOP_OF base)
# Every byte of a reply passes through these two. The rest is built for size.
target_compile_options(dsh_base PRIVATE $<$<CONFIG:Release>:-O2>)
target_compile_options(dsh_kernel PRIVATE $<$<CONFIG:Release>:-O2>)
dsh_layer(plugins ON_TOP_OF kernel)
dsh_layer(apps ON_TOP_OF plugins)
include(cmake/Web.cmake)

set(CMAKE_PCH_PROLOGUE "")  # CMake's own would silence the warnings in our headers.
set(common_headers <algorithm> <any> <chrono> <coroutine> <expected> <functional> <map> <memory> <span> <stop_token>
                   <unordered_map> <variant> <boost/json/value.hpp> <fmt/core.h>)
target_precompile_headers(dsh_base PRIVATE ${common_headers})
target_precompile_headers(dsh_kernel REUSE_FROM dsh_base)
# Nearly every plugin includes these, and they took a quarter of its compile time.
target_precompile_headers(dsh_plugins PRIVATE ${common_headers} <kernel/events.h> <kernel/plugin.h>
                          <plugins/agent/events.h> <plugins/session/sessions.h> <plugins/tools/tools.h>)
# dtl 1.20 has an unused method that Clang 19 refuses to parse.
set_source_files_properties(src/plugins/checkpoints/unified_diff.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON
                            COMPILE_OPTIONS "-fdelayed-template-parsing;-Wno-delayed-template-parsing-in-cxx20")
target_precompile_headers(dsh_apps REUSE_FROM dsh_plugins)

dsh_program(dsh ON_TOP_OF apps)
target_compile_definitions(dsh PRIVATE DSH_VERSION="${PROJECT_VERSION}")
target_link_options(dsh PRIVATE -pie)
dsh_program(dsh-world ON_TOP_OF plugins)
target_link_options(dsh-world PRIVATE $<IF:$<BOOL:${DSH_SANITIZE}>,-pie,-static>)
dsh_program(dsh-image ON_TOP_OF plugins)
# Shared libraries, so that a security update to a decoder takes effect at once.
target_link_libraries(dsh-image PRIVATE exif gif jpeg png webp webpdemux)
target_link_options(dsh-image PRIVATE -pie)
add_dependencies(dsh dsh-world dsh-image)

# The kernel maps code in large pieces, so functions that run are kept together. bench/order-code writes the lists.
foreach(program dsh dsh-world)
  set(order ${PROJECT_SOURCE_DIR}/cmake/${program}.order)
  target_link_options(${program} PRIVATE -Wl,--symbol-ordering-file=${order},--no-warn-symbol-ordering)
  set_property(TARGET ${program} APPEND PROPERTY LINK_DEPENDS ${order})
endforeach()

add_subdirectory(tests/unit EXCLUDE_FROM_ALL)

# Builds web/ with esbuild, and compiles the result into the program, for apps/web/files.h.

find_program(DSH_NODE node REQUIRED)
file(GLOB_RECURSE web_sources CONFIGURE_DEPENDS web/* sdk/typescript/src/*)
set(web_files ${CMAKE_BINARY_DIR}/web_files.cpp)
add_custom_command(OUTPUT ${web_files} COMMAND ${DSH_NODE} web/build.mjs ${web_files}
                   DEPENDS ${web_sources} package-lock.json WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                   COMMENT "Building the web client")
set_source_files_properties(${web_files} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
target_sources(dsh_apps PRIVATE ${web_files})

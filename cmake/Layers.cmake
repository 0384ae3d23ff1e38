# Each layer's include path holds a link to its own folder alone, and inherits those of the layers below.
# An include that points up therefore does not compile.

function(dsh_compile_folder target folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${folder}/*.cpp)
  target_sources(${target} PRIVATE ${sources})
  string(REGEX REPLACE "/.*" "" layer ${folder})
  set(view ${CMAKE_BINARY_DIR}/layers/${layer})
  file(MAKE_DIRECTORY ${view})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src/${layer} ${view}/${layer} SYMBOLIC)
  target_include_directories(${target} PUBLIC ${view})
endfunction()

function(dsh_layer name)
  cmake_parse_arguments(arg "" ON_TOP_OF "" ${ARGN})
  add_library(dsh_${name} STATIC)
  dsh_compile_folder(dsh_${name} ${name})
  if(arg_ON_TOP_OF)
    target_link_libraries(dsh_${name} PUBLIC dsh_${arg_ON_TOP_OF})
  endif()
endfunction()

function(dsh_program name)
  cmake_parse_arguments(arg "" ON_TOP_OF "" ${ARGN})
  add_executable(${name})
  dsh_compile_folder(${name} programs/${name})
  target_link_libraries(${name} PRIVATE dsh_${arg_ON_TOP_OF})
endfunction()

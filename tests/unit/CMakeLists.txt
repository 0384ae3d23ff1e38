# GoogleTest is linked by name and not looked for, so that a build tree made without it works once it is installed.
file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(unit-tests ${sources})
add_executable(dispatch-bench dispatch_bench.cpp)
target_link_libraries(unit-tests PRIVATE gmock gtest gtest_main)

foreach(target unit-tests dispatch-bench)
  target_include_directories(${target} PRIVATE ${CMAKE_BINARY_DIR}/layers/programs)
  target_link_libraries(${target} PRIVATE dsh_apps)
  target_precompile_headers(${target} REUSE_FROM dsh_plugins)
endforeach()

# Libraries are linked statically: each shared one costs start-up time and memory in every process.

function(dsh_find_archives result)
  foreach(name IN LISTS ARGN)
    find_library(DSH_ARCHIVE_${name} NAMES lib${name}.a REQUIRED)
    list(APPEND archives ${DSH_ARCHIVE_${name}})
  endforeach()
  set(${result} ${archives} PARENT_SCOPE)
endfunction()

find_package(Boost 1.81 REQUIRED CONFIG)
dsh_find_archives(DSH_LIBRARIES boost_json boost_container yaml zstd utf8proc uchardet seccomp
                  absl_time absl_time_zone absl_strings absl_int128 absl_raw_logging_internal absl_base
                  sqlite3 vterm gumbo)

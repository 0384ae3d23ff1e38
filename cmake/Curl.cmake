# The shared libcurl loads about thirty libraries, which takes longer than all the rest of start-up.
# The archive does not, but it refers to LDAP, Kerberos and RTMP. base/http.cpp allows only HTTP and never asks for
# Kerberos, so those symbols are bound to a trap instead.

dsh_find_archives(curl_archives curl ssh2 ssl crypto nghttp2 psl idn2 unistring brotlidec brotlicommon zstd z)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${DSH_ARCHIVE_curl})

execute_process(COMMAND nm --undefined-only ${DSH_ARCHIVE_curl} OUTPUT_VARIABLE undefined ERROR_QUIET
                COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL " (ldap|ber|gss|GSS|RTMP)_[A-Za-z0-9_]+" unused "${undefined}")
list(REMOVE_DUPLICATES unused)
list(TRANSFORM unused REPLACE " (.+)" "-Wl,--defsym=\\1=dsh_unused_curl_feature")

add_library(dsh_curl INTERFACE)
target_link_libraries(dsh_curl INTERFACE ${curl_archives} ${unused} -Wl,--wrap=OPENSSL_init_ssl)

#include "base/os/network.h"

#include <gtest/gtest.h>

namespace dsh::test {
namespace {

TEST(Addresses, OnlyOrdinaryOnesOnTheInternetArePublic) {
  for (const char* address : {"1.1.1.1", "9.255.255.255", "11.0.0.0", "100.63.255.255", "100.128.0.0", "172.15.255.255",
                              "172.32.0.0", "192.169.0.0", "198.20.0.0", "223.255.255.255", "2606:4700::1111",
                              "2001:4860::1", "::ffff:1.1.1.1", "64:ff9b::101:101"})
    EXPECT_TRUE(os::is_public_address(address)) << address;

  for (const char* address : {"0.0.0.0",
                              "10.1.2.3",
                              "100.64.0.0",
                              "100.100.100.200",
                              "127.255.0.1",
                              "168.63.129.16",
                              "169.254.169.254",
                              "172.16.0.0",
                              "172.31.255.255",
                              "192.0.0.192",
                              "192.0.2.1",
                              "192.168.1.1",
                              "198.19.0.1",
                              "203.0.113.9",
                              "224.0.0.1",
                              "255.255.255.255",
                              "::",
                              "::1",
                              "::10.0.0.1",
                              "::ffff:10.0.0.1",
                              "64:ff9b::a9fe:a9fe",
                              "64:ff9b:1::1",
                              "fd00:ec2::254",
                              "fe80::1",
                              "fe80::1%lo",
                              "fec0::1",
                              "ff02::1",
                              "2001::1",
                              "2001:db8::1",
                              "2002:7f00:1::",
                              "3fff::1",
                              "",
                              "example.com"})
    EXPECT_FALSE(os::is_public_address(address)) << address;
}

}  // namespace
}  // namespace dsh::test

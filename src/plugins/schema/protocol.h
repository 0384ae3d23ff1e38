// What `dsh-world schema` answers.
#pragma once

#include "base/describe.h"

namespace dsh::schema {

struct Problems {
  std::vector<std::string> problems;

  void describe(Fields& fields) { fields.required("problems", problems); }
};

// Fails with INVALID_SCHEMA.
struct Validate {
  static constexpr std::string_view method = "validate";
  using Reply = Problems;

  Json schema;
  std::vector<Json> values;

  void describe(Fields& fields) {
    fields.required("schema", schema);
    fields.required("values", values);
  }
};

}  // namespace dsh::schema

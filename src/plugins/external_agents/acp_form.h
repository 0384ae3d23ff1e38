// An ACP agent's form as questions: one for each field.
#pragma once

#include "plugins/questions/questions.h"

namespace dsh {

// `request` is that of `elicitation/create`.
std::vector<Question> questions_of_form(const Json& request);
// The reply to it. Declines if nothing, or a required field, has no value of the field's type.
Json filled_form(const Json& request, const std::vector<Answer>& answers);

}  // namespace dsh

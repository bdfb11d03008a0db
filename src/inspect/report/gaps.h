// What a file's report does not cover, in words.
#pragma once

#include "tilework/report.h"

namespace tilework::inspect {

/// True if the whole file was searched and nothing was found.
bool has_no_code(const FileReport& file);

/// Why each archive that could not be opened was not, after its name if it is a member.
std::vector<std::string> unopened_archives(const FileReport& file);

/// One line for each kind of gap among the objects, however many have it.
std::vector<std::string> describe_gaps(const std::vector<Object>& objects);

/// The file's limitations, escaped, without those that are errors or that the caller asked for.
std::vector<std::string> gaps_in(const FileReport& file);

/// The limitations that are about the file itself, and not about an object or an error.
std::vector<std::string> own_limitations(const FileReport& file);

}  // namespace tilework::inspect

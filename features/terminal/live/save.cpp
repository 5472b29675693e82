#include "features/terminal/live/save.h"

#include "common/finalize/finalize.h"
#include "common/os/sudo.h"
#include "common/result/directory.h"
#include "common/result/intervals.h"
#include "common/result/part_writer.h"

namespace sepia::terminal {

std::string save_result(const std::vector<result::Part>& parts, const Destination& destination,
                        const std::vector<std::string>& search_directories) {
    if (parts.empty()) throw Error("nothing has been collected in that time");
    const result::NewDirectory directory =
        result::create_directory(destination.directory, destination.suffix);

    std::vector<std::string> paths;
    try {
        for (const result::Part& part : parts) {
            // Names tell only milliseconds apart, and the first part may be shorter than one.
            const Nanoseconds start = part.run.start_realtime - (paths.empty() ? kMillisecond : 0);
            paths.push_back(parts.size() == 1 ? directory.part_path()
                                              : directory.path + "/" + result::interval_name(start));
            // It may hold samples of the kernel, or of other users' processes.
            result::write_part(paths.back(), part, result::Readers::owner);
        }
    } catch (const Error&) {
        for (const std::string& path : paths) result::discard(directory, path);
        throw;
    }
    os::Progress silent;
    for (const std::string& path : paths) finalize::finalize_again(path, search_directories, silent);
    if (directory.created) os::give_to_sudo_user(directory.path);
    return directory.path;
}

}  // namespace sepia::terminal

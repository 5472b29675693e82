// A scratch directory in which a test builds small programs, and asks binutils about them.
#pragma once

#include <cstdio>
#include <string>

#include "common/elf/image.h"
#include "common/os/error.h"
#include "common/os/files.h"
#include "common/os/temporary_directory.h"
#include "common/text/split.h"

namespace sepia::test {

class Workshop : public os::TemporaryDirectory {
public:
    void write(const std::string& name, std::string_view text) const { os::write_file(*this / name, text); }
    std::string read(const std::string& name) const { return os::read_file(*this / name).value(); }
    elf::SharedImage image(const std::string& name) const { return elf::open_image(*this / name); }

    // The output of a shell command, which must succeed.
    std::string run(const std::string& command) const {
        FILE* pipe = ::popen(("cd '" + path() + "' && { " + command + "; } 2>&1").c_str(), "r");
        if (pipe == nullptr) throw_errno(command);
        std::string output;
        for (int letter = 0; (letter = std::fgetc(pipe)) != EOF;) output += static_cast<char>(letter);
        if (::pclose(pipe) != 0) throw Error(command + " failed: " + output);
        return output;
    }

    bool has(const std::string& program) const { return !run("command -v " + program + " || true").empty(); }

    // Each word of the output, as hex.
    std::vector<uint64_t> numbers(const std::string& command) const {
        const std::string output = run(command);
        std::vector<uint64_t> found;
        for (const std::string_view word : text::words(output)) {
            found.push_back(std::stoull(std::string(word), nullptr, 16));
        }
        if (found.empty()) throw Error(command + " printed nothing");
        return found;
    }

    // Of the symbols whose whole name matches `pattern`, in ascending order.
    std::vector<uint64_t> addresses(const std::string& file, const std::string& pattern) const {
        return numbers("nm -n " + file + " | awk '$3 ~ /^(" + pattern + ")$/ { print $1 }'");
    }
    uint64_t address(const std::string& file, const std::string& pattern) const {
        return addresses(file, pattern).front();
    }

    // Its address, file offset and size.
    std::vector<uint64_t> section(const std::string& file, const std::string& name) const {
        return numbers("readelf -SW " + file + " | sed 's/.*] //' | awk '$1 == \"" + name +
                       "\" { print $3, $4, $5 }'");
    }
};

}  // namespace sepia::test

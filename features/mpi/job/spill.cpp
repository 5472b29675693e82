#include "features/mpi/job/spill.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <cerrno>
#include <cstring>

#include "common/os/error.h"
#include "common/os/files.h"
#include "common/os/temporary_directory.h"

namespace sepia::analyzer::mpi {
namespace {

[[noreturn]] void throw_spill_failed() {
    throw Error(
        fmt::format("a trace of this size needs a temporary file, which failed: {}. Set TMPDIR to a "
                    "directory with room for a few times the result.",
                    errno_text(errno)));
}

}  // namespace

Spill::Ticket Spill::put(std::string_view bytes) {
    if (bytes.size() <= room_) {
        room_ -= bytes.size();
        blocks_.emplace_back(bytes);
        return {blocks_.size() - 1, bytes.size(), false};
    }
    if (!file_) {
        // Its name goes at once, so nothing is left behind if the report is killed.
        const os::TemporaryDirectory directory;
        file_ = os::Descriptor(::open((directory / "spill").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
        if (!file_) throw_spill_failed();
    }
    if (!os::write_all(file_.get(), bytes)) throw_spill_failed();
    file_size_ += bytes.size();
    return {file_size_ - bytes.size(), bytes.size(), true};
}

void Spill::get(const Ticket& ticket, void* bytes) const {
    if (!ticket.is_in_file) {
        std::memcpy(bytes, blocks_[ticket.place].data(), ticket.size);
    } else if (::pread(file_.get(), bytes, ticket.size, static_cast<off_t>(ticket.place)) !=
               static_cast<ssize_t>(ticket.size)) {
        throw_spill_failed();
    }
}

}  // namespace sepia::analyzer::mpi

// A machine of any model, with a sysfs of the test's own making.
#pragma once

#include <filesystem>
#include <string>

#include "common/os/files.h"
#include "common/os/temporary_directory.h"
#include "common/pmu/catalog.h"

namespace sepia::test {

class MockMachine {
public:
    explicit MockMachine(const std::string& model) : model_(pmu::parse_cpu_model(model).value()) {}

    MockMachine& with(const std::string& file, const std::string& text) {
        std::filesystem::create_directories(os::directory_name(sysfs_ / file));
        os::write_file(sysfs_ / file, text + "\n");
        return *this;
    }
    MockMachine& with_pmu() { return with("cpu/type", "4"); }
    MockMachine& with_hybrid_pmus() {
        with("cpu_core/type", "4").with("cpu_core/cpus", "0-3");
        return with("cpu_atom/type", "10").with("cpu_atom/cpus", "4-5");
    }

    pmu::Catalog catalog(const std::string& perfmon_directory = "") const {
        return {pmu::describe_machine(model_, sysfs_.path()), perfmon_directory};
    }

private:
    pmu::CpuModel model_;
    os::TemporaryDirectory sysfs_;
};

}  // namespace sepia::test

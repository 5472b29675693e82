// The input is the inside of the chunk that holds a module's machine code.
#include "common/os/error.h"
#include "common/result/code.h"
#include "tests/fuzz/compressed.h"
#include "tests/fuzz/fuzzing.h"

using namespace sepia;
using namespace sepia::result;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    ModuleCode code;
    try {
        code = decode_code(fuzz::compressed(fuzz::as_text(data, size)));
    } catch (const Error&) {
        return 0;
    }
    for (const CodePiece& piece : code.pieces) {
        fuzz::require(piece.holds(piece.start), "a piece has code");
        for (const FrameRun& run : piece.runs)
            fuzz::require(run.frame < code.frames.size(), "a run has a frame");
    }
    const std::string stored = encode_code(code);
    fuzz::require(encode_code(decode_code(stored)) == stored, "code survives being stored again");
    return 0;
}

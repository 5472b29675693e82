// Each module's code and each source file is one zstd frame in the table of chunks, so that a part without
// them pays nothing.
#include "common/result/code.h"

#include <zstd.h>

#include <algorithm>
#include <utility>

#include "common/result/database.h"
#include "common/result/part.h"

namespace sepia::result {
namespace {

constexpr size_t kLargestCode = 8 << 20;
constexpr size_t kMostRows = 1 << 18;
constexpr size_t kLongestPath = 4096;
constexpr uint32_t kDeepestInlining = 512;
constexpr int kCodeCompressionLevel = 6;

void require(bool sound) {
    if (!sound) throw Error("its stored code or source is malformed");
}

struct Writer {
    std::string out;

    void number(uint64_t value) {
        for (; value >= 0x80; value >>= 7) out += static_cast<char>(value | 0x80);
        out += static_cast<char>(value);
    }
    void text(const std::string& value) {
        number(value.size());
        out += value;
    }
    void count(const auto& rows) { number(rows.size()); }
    void steps(const auto& rows, auto member) {
        uint64_t last = 0;
        for (const auto& row : rows) {
            const uint64_t step = row.*member - std::exchange(last, row.*member);
            number((step << 1) ^ (0 - (step >> 63)));
        }
    }
};

struct Reader {
    std::string_view in;

    uint64_t take() {
        uint64_t value = 0;
        for (unsigned shift = 0;; shift += 7) {
            require(shift < 64 && !in.empty());
            const auto byte = static_cast<uint8_t>(in.front());
            in.remove_prefix(1);
            value |= uint64_t{byte & 0x7fU} << shift;
            if (byte < 0x80) return value;
        }
    }
    template <class Number>
    void number(Number& value) {
        value = static_cast<Number>(take());
    }
    void text(std::string& value) {
        const uint64_t size = take();
        require(size <= in.size());
        value = in.substr(0, size);
        in.remove_prefix(size);
    }
    void count(auto& rows) {
        const uint64_t size = take();
        require(size <= std::min(kMostRows, in.size()));
        rows.resize(size);
    }
    template <class Row, class Number>
    void steps(std::vector<Row>& rows, Number Row::*member) {
        uint64_t last = 0;
        for (Row& row : rows) {
            const uint64_t code = take();
            row.*member = static_cast<Number>(last += (code >> 1) ^ (0 - (code & 1)));
        }
    }
};

// The layout, for both directions. Like values stand together, as they compress better so.
void transfer(auto& stream, auto& code) {
    stream.number(code.is_64_bit);
    stream.count(code.pieces);
    for (auto& piece : code.pieces) {
        stream.number(piece.start);
        stream.text(piece.name);
        stream.text(piece.suffix);
    }
    stream.count(code.targets);
    stream.steps(code.targets, &CodeTarget::address);
    for (auto& target : code.targets) stream.text(target.name);
    stream.count(code.functions);
    for (auto& function : code.functions) stream.text(function);
    stream.count(code.files);
    for (auto& file : code.files) stream.text(file.path);
    for (auto& file : code.files) stream.text(file.md5);
    stream.count(code.frames);
    stream.steps(code.frames, &SourceFrame::function);
    stream.steps(code.frames, &SourceFrame::file);
    stream.steps(code.frames, &SourceFrame::line);
    stream.steps(code.frames, &SourceFrame::inlined_at);
    for (auto& piece : code.pieces) {
        stream.count(piece.runs);
        for (auto& run : piece.runs) stream.number(run.size);
        stream.steps(piece.runs, &FrameRun::frame);
    }
    for (auto& piece : code.pieces) stream.text(piece.bytes);
}

bool is_sound(const ModuleCode& code) {
    const auto is_short = [](const std::string& name) { return name.size() <= kLongestCodeName; };
    const auto is_sound_piece = [&](const CodePiece& piece) {
        return is_short(piece.name) && is_short(piece.suffix) && piece.runs.size() <= kMostRows &&
               piece.start + piece.bytes.size() > piece.start &&
               std::ranges::all_of(piece.runs, [&](FrameRun run) { return run.frame < code.frames.size(); });
    };
    for (const size_t rows : {code.files.size(), code.functions.size(), code.frames.size()}) {
        if (rows == 0 || rows > kMostRows) return false;
    }
    std::vector<uint32_t> depths(code.frames.size());
    for (size_t id = 1; id < code.frames.size(); ++id) {
        const SourceFrame& frame = code.frames[id];
        if (frame.function >= code.functions.size() || frame.file >= code.files.size() ||
            frame.inlined_at >= id)
            return false;
        depths[id] = depths[frame.inlined_at] + 1;
        if (depths[id] > kDeepestInlining) return false;
    }
    return std::ranges::all_of(code.pieces, is_sound_piece) &&
           std::ranges::all_of(code.functions, is_short) &&
           std::ranges::all_of(code.targets, is_short, &CodeTarget::name) &&
           std::ranges::is_sorted(code.targets, {}, &CodeTarget::address) &&
           std::ranges::all_of(code.files,
                               [](const CodeFile& file) { return file.path.size() <= kLongestPath; });
}

std::string compress(const std::string& plain) {
    const std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
    if (!context) throw std::bad_alloc();
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, kCodeCompressionLevel);
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
    std::string stored(ZSTD_compressBound(plain.size()), '\0');
    const size_t size =
        ZSTD_compress2(context.get(), stored.data(), stored.size(), plain.data(), plain.size());
    if (ZSTD_isError(size) != 0) throw Error(std::string("zstd: ") + ZSTD_getErrorName(size));
    return stored.substr(0, size);
}

std::string decompress(std::string_view stored, size_t limit) {
    const uint64_t size = ZSTD_getFrameContentSize(stored.data(), stored.size());
    require(size <= limit);
    std::string plain(size, '\0');
    require(ZSTD_decompress(plain.data(), size, stored.data(), stored.size()) == size);
    return plain;
}

template <class Decode>
auto read_chunk(const std::string& part_path, const std::string& kind, int64_t key, Decode decode)
    -> std::optional<decltype(decode(""))> {
    if (part_path.empty()) return std::nullopt;  // The part exists only in memory.
    try {
        Database database(part_path, Database::Mode::read);
        database.require_plain_tables();
        Statement select = database.prepare("SELECT data FROM chunks WHERE kind = ? AND first_row = ?");
        select.bind_text(1, kind);
        select.bind_integer(2, key);
        if (!select.step()) return std::nullopt;
        return decode(select.bytes(0));
    } catch (const DatabaseError& error) {
        if (error.kind() == DatabaseError::Kind::needs_rollback) return std::nullopt;
        throw damaged_part(part_path, error.what());
    } catch (const Error& error) {
        throw damaged_part(part_path, error.what());
    }
}

struct KeyedChunk {
    std::string kind;
    int64_t key = 0;
    std::string data;
};

void write_chunks(const std::string& part_path, const std::vector<KeyedChunk>& chunks) {
    if (chunks.empty()) return;
    try {
        Database database(part_path, Database::Mode::write);
        database.require_plain_tables();
        database.execute("PRAGMA synchronous = OFF; BEGIN IMMEDIATE");
        Statement put = database.prepare(
            "INSERT OR REPLACE INTO chunks(kind, first_row, row_count, data) VALUES(?, ?, 1, ?)");
        for (const KeyedChunk& chunk : chunks) {
            put.bind_text(1, chunk.kind);
            put.bind_integer(2, chunk.key);
            put.bind_blob(3, chunk.data);
            put.step();
        }
        database.execute("COMMIT");
    } catch (const DatabaseError& error) {
        throw Error("cannot write " + part_path + ": " + error.what());
    }
}

}  // namespace

std::string encode_code(const ModuleCode& code) {
    Writer writer;
    transfer(writer, code);
    return writer.out.size() <= kLargestCode && is_sound(code) ? compress(writer.out) : "";
}

ModuleCode decode_code(std::string_view stored) {
    const std::string plain = decompress(stored, kLargestCode);
    Reader reader{plain};
    ModuleCode code;
    transfer(reader, code);
    require(is_sound(code));
    return code;
}

std::optional<ModuleCode> read_code(const std::string& part_path, ModuleId module) {
    std::optional<ModuleCode> code = read_chunk(part_path, kCodeKind, module, decode_code);
    if (code) code->module = module;
    return code;
}

std::optional<EmbeddedSource> read_embedded_source(const std::string& part_path, const std::string& path) {
    return read_chunk(part_path, kSourceKind + path, 0, [&](std::string_view stored) {
        const std::string plain = decompress(stored, kLargestSourceFile + 32);
        Reader reader{plain};
        EmbeddedSource source{path};
        reader.number(source.modified);
        reader.text(source.text);
        return source;
    });
}

bool has_embedded_sources(const std::string& part_path) {
    try {
        return !part_path.empty() &&
               Database(part_path, Database::Mode::read)
                       .query_integer(std::string("SELECT 1 FROM chunks WHERE kind GLOB '") + kSourceKind +
                                      "*'") != 0;
    } catch (const Error&) {
        return false;
    }
}

void write_code(const std::string& part_path, std::span<const ModuleCode> modules) {
    std::vector<KeyedChunk> chunks;
    for (const ModuleCode& code : modules) {
        if (std::string data = encode_code(code); !data.empty())
            chunks.push_back({kCodeKind, code.module, std::move(data)});
    }
    write_chunks(part_path, chunks);
}

void write_embedded_sources(const std::string& part_path, std::span<const EmbeddedSource> sources) {
    std::vector<KeyedChunk> chunks;
    for (const EmbeddedSource& source : sources) {
        Writer writer;
        writer.number(source.modified);
        writer.text(source.text);
        chunks.push_back({kSourceKind + source.path, 0, compress(writer.out)});
    }
    write_chunks(part_path, chunks);
}

}  // namespace sepia::result

// parse_format: has libtraceevent read a tracepoint's format, and keeps what is needed to name its values.
#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "common/os/error.h"
#include "common/trace/fields.h"

extern "C" {
#include <event-parse.h>
}

// The library's function of that name, with its own prototype.
#define LIBTRACEEVENT(library, function) reinterpret_cast<decltype(&(function))>(dlsym(library, #function))

namespace sepia::trace {
namespace {

constexpr unsigned kMostElements = 8;
constexpr int kDeepestExpression = 200;

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
    return std::find(words.begin(), words.end(), word) != words.end();
}

// A system call's arguments are all stored as unsigned registers, whose upper bits may hold anything.
void narrow_argument(std::string_view type, Field& field) {
    if (type.starts_with("const ")) type.remove_prefix(6);
    field.is_signed = is_one_of(type, {"int", "pid_t", "clockid_t", "key_t", "mqd_t", "timer_t", "__s32"});
    if (field.is_signed || is_one_of(type, {"unsigned int", "unsigned", "u32", "__u32", "uid_t", "gid_t"}))
        field.size = 4;
    if (type == "umode_t") field.size = 2;
    field.is_signed |= is_one_of(type, {"long", "loff_t", "off_t"});
}

void add_field(const tep_format_field& parsed, bool is_system_call, std::vector<Field>& fields) {
    if (parsed.name == nullptr || parsed.type == nullptr || parsed.offset < 0 || parsed.size <= 0) return;
    const std::string_view type = parsed.type;
    Field field{.name = parsed.name,
                .offset = static_cast<uint32_t>(parsed.offset),
                .size = static_cast<uint32_t>(parsed.size),
                .is_signed = (parsed.flags & TEP_FIELD_IS_SIGNED) != 0};
    const bool is_array = (parsed.flags & TEP_FIELD_IS_ARRAY) != 0;
    // The library takes any array of bytes for a string.
    const bool is_text = is_array && type.find("char") != std::string_view::npos &&
                         type.find("unsigned") == std::string_view::npos &&
                         type.find('*') == std::string_view::npos;
    if ((parsed.flags & TEP_FIELD_IS_DYNAMIC) != 0) {
        if (!is_text) return;
        field.place = type.starts_with("__rel_loc") ? Field::Place::relative : Field::Place::absolute;
    }
    if (is_text || (is_array && parsed.arraylen == field.size)) {
        field.kind = is_text ? Field::Kind::text : Field::Kind::bytes;
        fields.push_back(field);
        return;
    }
    if (type.find('*') != std::string_view::npos ||
        (field.size == 8 && (field.name.ends_with("addr") || is_one_of(field.name, {"address", "ip"})))) {
        field.kind = Field::Kind::pointer;
    } else if (is_system_call && !is_array && field.size == 8 && !field.is_signed) {
        narrow_argument(type, field);
    }
    // Of the signed types, only this one is ever used for addresses.
    field.may_be_address = !field.is_signed || field.kind == Field::Kind::pointer || type == "long";
    if (!is_array) {
        if (field.size <= 8) fields.push_back(field);
        return;
    }
    if (parsed.arraylen == 0 || parsed.arraylen > kMostElements) return;
    field.size /= parsed.arraylen;
    for (unsigned index = 0; index < parsed.arraylen && field.size <= 8;
         ++index, field.offset += field.size) {
        field.name = fmt::format("{}{}", parsed.name, index);
        fields.push_back(field);
    }
}

// Recent kernels copy what a system call's argument X points to into __X_val. A path is worth more than its
// address; other contents, such as what is written to a file, do not belong in a profile.
void take_copied_paths(std::vector<Field>& fields) {
    for (Field& field : fields) {
        if (!field.name.ends_with("name") && !field.name.ends_with("path")) continue;
        const std::string name = field.name;
        const auto copy = std::find_if(fields.begin(), fields.end(), [&](const Field& other) {
            return other.name == "__" + name + "_val";
        });
        if (copy == fields.end()) continue;
        field = *copy;
        field.name = name;
    }
    std::erase_if(fields, [](const Field& field) { return field.name.starts_with("__"); });
}

// The field that an expression is: itself, cast, or where `may_be_masked` with some bits cleared.
Field* field_of(const tep_print_arg* operand, bool may_be_masked, std::vector<Field>& fields) {
    while (operand != nullptr && operand->type != TEP_PRINT_FIELD) {
        const bool is_masked = may_be_masked && operand->type == TEP_PRINT_OP && operand->op.op != nullptr &&
                               std::string_view(operand->op.op) == "&";
        operand = is_masked                         ? operand->op.left
                  : operand->type == TEP_PRINT_TYPE ? operand->typecast.item
                                                    : nullptr;
    }
    if (operand == nullptr || operand->field.name == nullptr) return nullptr;
    const auto found = std::find_if(fields.begin(), fields.end(),
                                    [&](const Field& field) { return field.name == operand->field.name; });
    return found != fields.end() && found->names.empty() ? &*found : nullptr;
}

void take_names(const tep_print_flag_sym* entry, Field& field) {
    for (; entry != nullptr; entry = entry->next) {
        if (entry->value == nullptr || entry->str == nullptr) continue;
        char* end = nullptr;
        const uint64_t value = std::strtoull(entry->value, &end, 0);
        // The kernel leaves some constants as names, whose values it does not tell.
        if (end != entry->value && *end == '\0' && *entry->str != '\0' && std::string_view(entry->str) != "0")
            field.names.emplace_back(value, entry->str);
    }
}

// Finds the tables of __print_symbolic and __print_flags. `otherwise` follows the expression after a colon.
void find_names(const tep_print_arg* expression, const tep_print_arg* otherwise, int depth,
                std::vector<Field>& fields) {
    if (expression == nullptr || depth > kDeepestExpression) return;
    if (expression->type == TEP_PRINT_OP && expression->op.op != nullptr) {
        const bool is_choice = std::string_view(expression->op.op) == ":";
        find_names(expression->op.left, is_choice ? expression->op.right : nullptr, depth + 1, fields);
        find_names(expression->op.right, nullptr, depth + 1, fields);
    } else if (expression->type == TEP_PRINT_SYMBOL) {
        if (Field* field = field_of(expression->symbol.field, false, fields))
            take_names(expression->symbol.symbols, *field);
    } else if (expression->type == TEP_PRINT_FLAGS) {
        Field* field = field_of(expression->flags.field, true, fields);
        if (field == nullptr) return;
        take_names(expression->flags.flags, *field);
        field->are_flags = !field->names.empty();
        if (field->are_flags && otherwise != nullptr && otherwise->type == TEP_PRINT_ATOM &&
            otherwise->atom.atom != nullptr && *otherwise->atom.atom != '\0')
            field->names.emplace_back(0, otherwise->atom.atom);
    }
}

// The library recurses once for each open bracket.
bool nests_too_deeply(std::string_view format) {
    int depth = 0;
    return std::any_of(format.begin(), format.end(), [&depth](char letter) {
        depth += letter == '(' ? 1 : letter == ')' && depth > 0 ? -1 : 0;
        return depth > kDeepestExpression;
    });
}

}  // namespace

std::vector<Field> parse_format(std::string_view format) {
    if (format.size() > kLongestFormat || nests_too_deeply(format))
        throw Error("its format is too long, or nests too deeply");
    void* library = dlopen("libtraceevent.so.1", RTLD_LAZY | RTLD_LOCAL);
    if (library == nullptr) throw Error("libtraceevent.so.1 is missing. Install libtraceevent1");
    if (const auto set_level = LIBTRACEEVENT(library, tep_set_loglevel)) set_level(TEP_LOG_NONE);
    const std::unique_ptr<tep_handle, decltype(&tep_free)> parser(LIBTRACEEVENT(library, tep_alloc)(),
                                                                  LIBTRACEEVENT(library, tep_free));
    tep_event* event = nullptr;
    if (parser)
        LIBTRACEEVENT(library, tep_parse_format)(parser.get(), &event, format.data(), format.size(), "");
    if (event == nullptr) throw Error("its format cannot be read");

    const bool is_system_call = format.find(" __syscall_nr;") != std::string_view::npos;
    std::vector<Field> fields;
    for (const tep_format_field* field = event->format.fields;
         field != nullptr && fields.size() < kMostFields; field = field->next)
        add_field(*field, is_system_call, fields);
    take_copied_paths(fields);
    if ((event->flags & TEP_EVENT_FL_FAILED) != 0) return fields;
    for (const tep_print_arg* argument = event->print_fmt.args; argument != nullptr;
         argument = argument->next)
        find_names(argument, nullptr, 0, fields);
    return fields;
}

}  // namespace sepia::trace

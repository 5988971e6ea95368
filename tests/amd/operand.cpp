#include "tests/amd/operand.h"

#include <cstring>
#include <optional>
#include <unordered_map>

#include "tests/amd/memory.h"

/* Removes both ends if it has them. */
static bool unwrap(std::string &text, const char *before, const char *after)
{
    if (!text.starts_with(before) || !text.ends_with(after))
        return false;
    text = text.substr(strlen(before), text.size() - strlen(before) - strlen(after));
    return true;
}

static Operand constant(u64 value, int words)
{
    return {.kind = Operand::CONSTANT, .words = uint8_t(words), .constant = value};
}

static u64 parse_number(const std::string &text, Type type)
{
    if (text.find('.') != text.npos)
        return type.bits == 64 ? recast<u64>(std::stod(text)) : recast<u32>(std::stof(text));
    u64 value = std::stoull(text, nullptr, 0);
    /* A literal has 32 bits, which are the high ones of a double. */
    if (type.bits < 64 || !text.starts_with("0x") || value >> 32)
        return value;
    return type.is_float ? value << 32 : type.is_signed ? i32(value) : i64(value);
}

/* Such as v7 or s[4:7]. */
static std::optional<Operand> parse_register(const std::string &text)
{
    static const std::unordered_map<std::string, Operand> files = {
        {"v", {Operand::VECTOR}},
        {"a", {Operand::VECTOR, 1, FIRST_ACCUMULATOR}},
        {"s", {Operand::SCALAR}},
        {"ttmp", {Operand::SCALAR, 1, FIRST_TRAP_REGISTER}}};
    size_t digits = text.find_first_of("0123456789"), colon = text.find(':');
    auto file = files.find(text.substr(0, digits - (colon != text.npos)));
    if (file == files.end())
        return std::nullopt;
    Operand operand = file->second;
    int first = std::stoi(text.substr(digits));
    operand.index += first;
    if (colon != text.npos)
        operand.words = std::stoi(text.substr(colon + 1)) - first + 1;
    return operand;
}

static Operand parse_plain(const std::string &text, Type type, int mask_words)
{
    static const std::unordered_map<std::string, Operand> named = {
        {"vcc", {Operand::SCALAR, 2, VCC}},
        {"vcc_lo", {Operand::SCALAR, 1, VCC}},
        {"vcc_hi", {Operand::SCALAR, 1, VCC + 1}},
        {"exec", {Operand::SCALAR, 2, EXEC}},
        {"exec_lo", {Operand::SCALAR, 1, EXEC}},
        {"exec_hi", {Operand::SCALAR, 1, EXEC + 1}},
        {"m0", {Operand::SCALAR, 1, M0}},
        {"null", constant(0, 1)},
        {"off", constant(0, 1)},
        {"src_shared_base", constant(LDS_APERTURE << 32, 2)},
        {"src_private_base", constant(SCRATCH_APERTURE << 32, 2)}};
    if (isdigit(text[text[0] == '-']))
        return constant(parse_number(text, type), type.bits == 1 ? mask_words : 1 + type.bits / 64);
    if (auto found = named.find(text); found != named.end())
        return found->second;
    if (std::optional<Operand> operand = parse_register(text))
        return *operand;
    throw Fault("unknown operand " + text);
}

Operand parse_operand(std::string text, Type type, int mask_words)
{
    bool negated = unwrap(text, "neg(", ")") || (!isdigit(text[1]) && unwrap(text, "-", ""));
    bool absolute = unwrap(text, "|", "|"), extended = unwrap(text, "sext(", ")");
    unwrap(text, "lit(", ")");
    bool high = unwrap(text, "", ".h"), halved = high || unwrap(text, "", ".l");

    Operand operand = parse_plain(text, type, mask_words);
    u32 sign = type.bits == 16 ? 1u << 15 : 1u << 31;
    operand.flipped = negated ? sign : 0;
    operand.cleared = absolute ? sign : 0;
    operand.extends_sign = extended;
    if (halved)
        select_half(operand, high);
    return operand;
}

void select_half(Operand &operand, int half)
{
    operand.shift = 16 * half;
    operand.width = 16;
    operand.keeps_rest = true;
}

void select_field(Operand &operand, const std::string &field)
{
    operand.width = field.starts_with("BYTE") ? 8 : field.starts_with("WORD") ? 16 : 32;
    operand.shift = operand.width == 32 ? 0 : operand.width * (field.back() - '0');
}

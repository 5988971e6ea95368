/* Loads, stores and atomics. The first source is the address, and the base is the last if any. */
#include <algorithm>
#include <cstring>

#include "tests/amd/memory.h"
#include "tests/amd/operation.h"

enum Space { LDS, GLOBAL, SCRATCH, FLAT };

/* The hardware would read zeros beyond LDS, and drop writes. */
static uint8_t *within(std::span<uint8_t> memory, u32 address, size_t bytes, const char *name)
{
    if (address + bytes > memory.size())
        throw Fault(std::to_string(bytes) + " bytes at " + std::to_string(i32(address)) +
                    " are outside the " + std::to_string(memory.size()) + " of " + name);
    return memory.data() + address;
}

/* Where each lane of one instruction points. */
template <Space SPACE> class Addresses
{
    Wave &wave;
    Source<std::conditional_t<SPACE == LDS || SPACE == SCRATCH, u32, u64>> addresses;
    u64 base;
    std::span<uint8_t> recent;

  public:
    Addresses(Wave &running, const Operand &address, const Operand &scalar_base)
        : wave(running), addresses(running, address),
          base(SPACE == GLOBAL || SPACE == SCRATCH ? read_scalar(running, scalar_base) : 0)
    {
    }

    uint8_t *at(int lane, i64 offset, size_t bytes)
    {
        /* A flat address shows its space before the offset is added. */
        u64 aperture = SPACE == FLAT ? u64{addresses.lanes[lane]} >> 32 : 0;
        u64 address = base + addresses.lanes[lane] + offset;
        if (SPACE == LDS || aperture == LDS_APERTURE)
            return within(wave.lds, address, bytes, "LDS");
        if (SPACE == SCRATCH || aperture == SCRATCH_APERTURE) {
            size_t share = wave.scratch.size() / wave.lanes();
            return within({wave.scratch.data() + lane * share, share}, address, bytes, "scratch");
        }
        if (address < u64(recent.data()) || address + bytes > u64(recent.data()) + recent.size())
            recent = allocation_around(address, bytes);
        return (uint8_t *)address;
    }
};

/* PARTS places, STRIDE bytes apart for each unit of offset, of COUNT elements each. */
template <Space SPACE, class T, int COUNT, int PARTS = 1, int STRIDE = 1>
static void load(Wave &wave, const Instruction &in)
{
    Addresses<SPACE> addresses(wave, in.from[0], in.from[1]);
    u32 words[PARTS * COUNT][MAX_LANES];
    for_active_lanes(wave, [&](int lane) {
        for (int part = 0; part < PARTS; part++) {
            T elements[COUNT];
            memcpy(elements, addresses.at(lane, in.offsets[part] * STRIDE, sizeof elements),
                   sizeof elements);
            for (int i = 0; i < COUNT; i++)
                words[part * COUNT + i][lane] = i32(elements[i]);
        }
    });
    Operand to = in.to;
    for (const u32 *word : words) {
        write_lanes(wave, to, word);
        to.index++;
    }
}

template <Space SPACE, class T, int COUNT, int PARTS = 1, int STRIDE = 1>
static void store(Wave &wave, const Instruction &in)
{
    Addresses<SPACE> addresses(wave, in.from[0], in.from[2]);
    for_active_lanes(wave, [&](int lane) {
        for (int part = 0; part < PARTS; part++) {
            const Operand &data = in.from[1 + part];
            T elements[COUNT];
            for (int i = 0; i < COUNT; i++)
                elements[i] = T(wave.v[data.index + i][lane] >> data.shift);
            memcpy(addresses.at(lane, in.offsets[part] * STRIDE, sizeof elements), elements,
                   sizeof elements);
        }
    });
}

template <Space SPACE, class T, class F> static void update(Wave &wave, const Instruction &in)
{
    Addresses<SPACE> addresses(wave, in.from[0], in.from[2]);
    Source<T> data(wave, in.from[1]);
    Word<T> old[MAX_LANES];
    for_active_lanes(wave, [&](int lane) {
        T *place = (T *)addresses.at(lane, in.offsets[0], sizeof(T));
        if (u64(place) % sizeof(T))
            throw Fault("an atomic is misaligned");
        old[lane] = *place;
        *place = F{}(*place, T(data.lanes[lane]));
    });
    if (in.to.kind == Operand::VECTOR)
        write_lanes(wave, in.to, old);
}

/* The hardware would ignore the lowest bits of a misaligned address. */
template <class T> static void load_scalars(Wave &wave, const Instruction &in)
{
    u64 address = read_scalar(wave, in.from[0]) + read_scalar(wave, in.from[1]) + in.offsets[0];
    if (address % sizeof(T))
        throw Fault("a scalar load is misaligned");
    allocation_around(address, in.to.words * sizeof(T));
    std::copy_n((const T *)address, in.to.words, &wave.s[in.to.index]);
}

template <class T> static void define_scalar_load(const std::string &names)
{
    define(names, {load_scalars<T>, {type_of<u64>, type_of<i64>}});
}

template <Space SPACE> static std::vector<Type> sources(int count)
{
    return std::vector<Type>(count + (SPACE == GLOBAL || SPACE == SCRATCH));
}

template <Space SPACE, class T, int COUNT = 1>
static void define_moves(const std::string &space, const std::string &loaded)
{
    define(space + "_load_" + loaded, {load<SPACE, T, COUNT>, sources<SPACE>(1)});
    if constexpr (std::is_unsigned_v<T>)
        define(space + "_store_b" + loaded.substr(1), {store<SPACE, T, COUNT>, sources<SPACE>(2)});
}

template <Space SPACE, class T, class F> static void define_atomic(const std::string &name, F)
{
    define(name, {update<SPACE, T, F>, sources<SPACE>(2)});
}

template <Space SPACE, class T> static void define_atomics(const std::string &prefix)
{
    using S = std::make_signed_t<T>;
    std::string n = std::to_string(type_of<T>.bits);
    define_atomic<SPACE, T>(prefix + "add_u" + n, [](T a, T b) { return a + b; });
    define_atomic<SPACE, T>(prefix + "sub_u" + n, [](T a, T b) { return a - b; });
    define_atomic<SPACE, T>(prefix + "and_b" + n, [](T a, T b) { return a & b; });
    define_atomic<SPACE, T>(prefix + "or_b" + n, [](T a, T b) { return a | b; });
    define_atomic<SPACE, T>(prefix + "xor_b" + n, [](T a, T b) { return a ^ b; });
    define_atomic<SPACE, T>(prefix + "swap_b" + n, [](T, T b) { return b; });
    define_atomic<SPACE, T>(prefix + "min_u" + n, [](T a, T b) { return std::min(a, b); });
    define_atomic<SPACE, T>(prefix + "max_u" + n, [](T a, T b) { return std::max(a, b); });
    define_atomic<SPACE, S>(prefix + "min_i" + n, [](S a, S b) { return std::min(a, b); });
    define_atomic<SPACE, S>(prefix + "max_i" + n, [](S a, S b) { return std::max(a, b); });
}

template <Space SPACE> static void define_space(const std::string &space)
{
    define_moves<SPACE, uint8_t>(space, "u8");
    define_moves<SPACE, int8_t>(space, "i8");
    define_moves<SPACE, u16>(space, "u16");
    define_moves<SPACE, i16>(space, "i16");
    define_moves<SPACE, u32>(space, "b32");
    define_moves<SPACE, u32, 2>(space, "b64");
    define_moves<SPACE, u32, 3>(space, "b96");
    define_moves<SPACE, u32, 4>(space, "b128");
    if constexpr (SPACE != SCRATCH) {
        define_atomics<SPACE, u32>(space + (SPACE == LDS ? "_" : "_atomic_"));
        define_atomics<SPACE, u64>(space + (SPACE == LDS ? "_" : "_atomic_"));
    }
}

template <int COUNT, int STRIDE> static void define_lds_pair(const std::string &kind)
{
    define("ds_load_2addr_" + kind, {load<LDS, u32, COUNT, 2, STRIDE>, sources<LDS>(1)});
    define("ds_store_2addr_" + kind, {store<LDS, u32, COUNT, 2, STRIDE>, sources<LDS>(3)});
}

void define_loads_and_stores()
{
    define_space<LDS>("ds");
    define_space<GLOBAL>("global");
    define_space<SCRATCH>("scratch");
    define_space<FLAT>("flat");
    define_lds_pair<1, 4>("b32");
    define_lds_pair<2, 8>("b64");
    define_lds_pair<1, 4 * 64>("stride64_b32");
    define_lds_pair<2, 8 * 64>("stride64_b64");
    define_scalar_load<uint8_t>("s_load_u8");
    define_scalar_load<int8_t>("s_load_i8");
    define_scalar_load<u16>("s_load_u16");
    define_scalar_load<i16>("s_load_i16");
    define_scalar_load<u32>(
        "s_load_b32; s_load_b64; s_load_b96; s_load_b128; s_load_b256; s_load_b512");
}

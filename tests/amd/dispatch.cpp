#include "tests/amd/dispatch.h"

#include <algorithm>
#include <cstring>
#include <memory>

#include "tests/amd/memory.h"
#include "tests/amd/wave.h"

enum { LDS_BYTES = 65536, MOST_WAVES = 32, PACKET_BYTES = 64 };

using Index = std::array<u32, 3>;

static u32 bits(u32 word, int first, int count)
{
    return word >> first & ((1u << count) - 1);
}

static u64 volume(const Index &size)
{
    return u64{size[0]} * size[1] * size[2];
}

static Index index_in(const Index &size, u64 number)
{
    return {u32(number % size[0]), u32(number / size[0] % size[1]),
            u32(number / size[0] / size[1])};
}

static u64 hidden_argument(const std::string &kind, const Launch &launch)
{
    if (kind.starts_with("hidden_block_count_"))
        return launch.grid.at(kind.back() - 'x');
    if (kind.starts_with("hidden_group_size_"))
        return launch.block.at(kind.back() - 'x');
    if (kind.starts_with("hidden_remainder_") || kind.starts_with("hidden_global_offset_"))
        return 0;
    if (kind == "hidden_grid_dims")
        return 3;
    if (kind == "hidden_dynamic_lds_size")
        return launch.dynamic_lds_bytes;
    throw Fault("unknown argument " + kind);
}

/* HSA's dispatch packet, of which only the sizes are filled in, and after it the arguments. */
static uint8_t *make_packet(const Kernel &kernel, const Launch &launch)
{
    /* The compiler may round a load of arguments up, as the runtime does their memory. */
    uint8_t *packet =
        allocate_global(PACKET_BYTES + (kernel.descriptor->argument_bytes + 63) / 64 * 64);
    memset(packet, 0, PACKET_BYTES);
    for (int axis = 0; axis < 3; axis++) {
        ((u16 *)packet)[2 + axis] = launch.block[axis];
        ((u32 *)packet)[3 + axis] = launch.block[axis] * launch.grid[axis];
    }
    void **given = launch.arguments;
    for (const Argument &argument : kernel.arguments) {
        bool hidden = argument.kind.starts_with("hidden_");
        u64 value = hidden ? hidden_argument(argument.kind, launch) : 0;
        memcpy(packet + PACKET_BYTES + argument.offset, hidden ? &value : *given++, argument.size);
    }
    return packet;
}

/* The descriptor says which of these a wave is given, in consecutive registers. */
static void set_scalars(Wave &wave, const KernelDescriptor &descriptor, u64 packet, Index block)
{
    /* Scratch's buffer, the packet, the queue, the arguments, an id, and scratch's base and size.
     */
    const struct {
        uint8_t words;
        u64 value;
    } offered[] = {{4}, {2, packet}, {2}, {2, packet + PACKET_BYTES}, {2}, {2}, {1}};
    memset(wave.s, UNWRITTEN_BYTE, sizeof wave.s);
    u16 next = 0;
    for (int i = 0; i < int(std::size(offered)); i++)
        if (bits(descriptor.properties, i, 1)) {
            write_scalar(wave, {Operand::SCALAR, offered[i].words, next}, offered[i].value);
            next += offered[i].words;
        }
    next = bits(descriptor.resources2, 1, 5);
    for (int axis = 0; axis < 3; axis++)
        if (bits(descriptor.resources2, 7 + axis, 1))
            wave.s[next++] = block[axis];
    if (wave.object->generation() >= 12) {
        wave.s[FIRST_TRAP_REGISTER + 9] = block[0];
        wave.s[FIRST_TRAP_REGISTER + 7] = block[1] | block[2] << 16;
    }
}

static void set_threads(Wave &wave, const KernelDescriptor &descriptor, Index size, u32 first)
{
    int registers = std::min<int>(8 * (bits(descriptor.resources1, 0, 6) + 1), SPARE);
    memset(wave.v, UNWRITTEN_BYTE, registers * sizeof wave.v[0]);
    u32 count = std::min<u32>(wave.lanes(), volume(size) - first);
    write_scalar(wave, {Operand::SCALAR, 2, EXEC}, ~u64{0} >> (64 - count));
    for (u32 lane = 0; lane < count; lane++) {
        auto [x, y, z] = index_in(size, first + lane);
        if (wave.object->generation() == 10)
            wave.v[0][lane] = x, wave.v[1][lane] = y, wave.v[2][lane] = z;
        else
            wave.v[0][lane] = x | y << 10 | z << 20;
    }
    wave.scratch.assign(descriptor.scratch_bytes * wave.lanes(), UNWRITTEN_BYTE);
}

static void run_to_barrier(Wave &wave, Counts &counts)
{
    const Instruction *in = nullptr;
    try {
        for (wave.state = Wave::RUNNING; wave.state == Wave::RUNNING;) {
            in = wave.next++;
            counts.instructions[in->unit]++;
            in->run(wave, *in);
        }
    } catch (const Fault &fault) {
        throw Fault(std::string(fault.what()) + ", at " + wave.function->listing[in->line]);
    }
}

/* A wave that has ended no longer holds a barrier up. */
static void run_block(std::span<Wave> waves, bool backwards, Counts &counts)
{
    for (size_t ended = 0; ended < waves.size();)
        for (size_t i = 0; i < waves.size(); i++) {
            Wave &wave = waves[backwards ? waves.size() - 1 - i : i];
            if (wave.state == Wave::ENDED)
                continue;
            run_to_barrier(wave, counts);
            ended += wave.state == Wave::ENDED;
        }
}

static void check(const Kernel &kernel, const Launch &launch)
{
    enum { NEAREST_WITH_DENORMALS = 0xf0 };
    if (bits(kernel.descriptor->resources1, 12, 8) != NEAREST_WITH_DENORMALS)
        throw Fault("floats are not rounded to nearest, or denormals are flushed");
    if (kernel.descriptor->preloaded_arguments)
        throw Fault("the interpreter does not preload arguments");
    if (!volume(launch.grid) || !volume(launch.block) || volume(launch.block) > kernel.most_threads)
        throw Fault("the launch is empty, or its blocks have too many threads");
    if (kernel.descriptor->lds_bytes + launch.dynamic_lds_bytes > LDS_BYTES)
        throw Fault("the launch needs too much LDS");
}

void dispatch(CodeObject &object, const std::string &name, const Launch &launch, Counts &counts)
{
    const Kernel &kernel = object.kernel(name);
    const KernelDescriptor &descriptor = *kernel.descriptor;
    check(kernel, launch);
    const Function &entry = object.function_at(u64(&descriptor) + descriptor.entry_offset);
    std::unique_ptr<uint8_t, void (*)(void *)> packet(make_packet(kernel, launch), free_global);

    static Wave room[MOST_WAVES];
    int lanes = 32 * descriptor.mask_words();
    std::span waves(room, (volume(launch.block) + lanes - 1) / lanes);
    std::vector<uint8_t> lds;
    for (u64 block = 0; block < volume(launch.grid); block++) {
        lds.assign(descriptor.lds_bytes + launch.dynamic_lds_bytes, UNWRITTEN_BYTE);
        for (Wave &wave : waves) {
            wave.mask_words = descriptor.mask_words();
            wave.state = Wave::RUNNING;
            wave.object = &object;
            wave.function = &entry;
            wave.next = entry.code.data();
            wave.lds = lds;
            set_scalars(wave, descriptor, u64(packet.get()), index_in(launch.grid, block));
            set_threads(wave, descriptor, launch.block, (&wave - room) * lanes);
        }
        /* In both orders, so that a missing barrier shows. */
        run_block(waves, block % 2, counts);
    }
    counts.launches++;
    counts.waves += volume(launch.grid) * waves.size();
}

#include "tests/shim/devices.h"

#include <algorithm>
#include <list>
#include <map>
#include <set>
#include <sstream>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <vector>

namespace shim
{

namespace
{

struct owned {
    size_t size;
    int device;
};

struct deferred {
    int device;
    std::set<const void *> awaited_by; /* its stream, and the events recorded there since */
    std::function<void()> work;
};

struct machine {
    std::mutex lock;
    std::vector<std::string> architectures;
    std::set<int> contexts;
    std::map<uintptr_t, owned> objects; /* by ~address, so that a leak checker still finds leaks */
    std::list<deferred> waiting;

    machine()
    {
        const char *chosen = getenv("ROCCV_SHIM_GPUS");
        std::istringstream names(chosen ? chosen : "sm_90");
        for (std::string name; getline(names, name, ',');)
            architectures.push_back(name);
    }
};

/* Never destroyed, since Python may release memory at any stage of its exit. */
machine &all = *new machine;
thread_local int selected = NO_DEVICE;

[[noreturn]] void report(const char *kind, const char *fault)
{
    fprintf(stderr, "shim: on device %d, %s %s\n", selected, kind, fault);
    abort();
}

const owned *find_owner(const void *pointer)
{
    uintptr_t key = ~(uintptr_t)pointer;
    auto found = all.objects.lower_bound(key);
    bool holds =
        found != all.objects.end() && found->first - key < std::max(found->second.size, size_t{1});
    return holds ? &found->second : nullptr;
}

template <typename Test> void finish_where(Test is_due)
{
    all.waiting.remove_if([&](const deferred &one) {
        if (is_due(one))
            one.work();
        return is_due(one);
    });
}

} // namespace

std::unique_lock<std::mutex> lock_devices()
{
    return std::unique_lock(all.lock);
}

int device_count()
{
    return (int)all.architectures.size();
}

std::string architecture_of(int device)
{
    return all.architectures[device];
}

int selected_device()
{
    return selected;
}

void select_device(int device)
{
    all.contexts.insert(selected = device);
}

int working_device()
{
    select_device(std::max(selected, 0));
    return selected;
}

bool has_context(int device)
{
    return all.contexts.count(device) > 0;
}

void adopt(const void *object, size_t size, int device)
{
    all.objects[~(uintptr_t)object] = {size, device};
}

void disown(const void *object, const char *kind)
{
    require_here(object, kind);
    all.objects.erase(~(uintptr_t)object);
}

void require_here(const void *object, const char *kind)
{
    int here = working_device();
    const owned *owner = find_owner(object);
    if (object && !owner)
        report(kind, "was used that has been destroyed");
    if (object && owner->device != here)
        report(kind, "of another device was used");
}

void require_reachable(const void *memory, bool on_device)
{
    if (on_device)
        require_here(memory, "memory");
    else if (find_owner(memory))
        report("memory", "of a device was taken for the host's");
}

size_t allocation_alignment()
{
    return device_count() > 1 ? (size_t)getpagesize() : 1;
}

void fence_other_devices(bool fenced)
{
    for (auto [key, owner] : all.objects)
        if (owner.size > 0 && owner.device != selected)
            mprotect((void *)~key, owner.size, fenced ? PROT_NONE : PROT_READ | PROT_WRITE);
}

void defer(const void *stream, std::function<void()> work)
{
    all.waiting.push_back({working_device(), {stream}, std::move(work)});
}

void note_deferred(const void *stream, const void *event)
{
    for (deferred &one : all.waiting)
        if (one.device == selected && one.awaited_by.count(stream))
            one.awaited_by.insert(event);
}

bool has_deferred(const void *event)
{
    return std::any_of(all.waiting.begin(), all.waiting.end(),
                       [&](const deferred &one) { return one.awaited_by.count(event); });
}

void finish_deferred(const void *stream_or_event)
{
    finish_where([&](const deferred &one) {
        return one.device == selected && one.awaited_by.count(stream_or_event);
    });
}

void finish_all_deferred()
{
    finish_where([](const deferred &one) { return one.device == selected; });
}

} // namespace shim

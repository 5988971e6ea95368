/* Gathers the __shared__ variables, known by the tag in their mangled names, into one range. */
SECTIONS
{
    .shim_shared (NOLOAD) : ALIGN(64)
    {
        HIDDEN(shim_shared_begin = .);
        *(.bss.*B11shim_shared*)
        . = ALIGN(64);
        HIDDEN(shim_shared_end = .);
    }
}
INSERT BEFORE .bss;

//! A concurrent, generational, compacting heap on colored pointers.

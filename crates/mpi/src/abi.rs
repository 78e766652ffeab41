//! The table in `abi.def`, and the functions that are called.

use std::ffi::{c_char, c_int, c_void};

use libloading::os::unix::Library;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    OpenMpi,
    Mpich,
}

/// Open MPI's pointer or MPICH's integer. Both travel in the same register.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct Handle(usize);

/// Room for the `MPI_Status` of either family.
#[derive(Default)]
#[repr(C, align(8))]
pub struct Status([c_int; 8]);

impl Status {
    pub fn field(&self, offset: c_int) -> c_int {
        self.0[offset as usize / size_of::<c_int>()]
    }
}

macro_rules! field_type {
    (ABI_HANDLE) => {
        Handle
    };
    ($number:ident) => {
        c_int
    };
}

macro_rules! field_value {
    (ABI_HANDLE, $library:ident, $family:ident, $symbol:expr, $number:expr) => {
        Handle(match $family {
            Family::OpenMpi => address($library, stringify!($symbol))?,
            Family::Mpich => $number,
        })
    };
    ($number:ident, $library:ident, $family:ident, $open_mpi:expr, $mpich:expr) => {
        [$open_mpi, $mpich][$family as usize]
    };
}

macro_rules! table {
    ($($kind:ident($name:ident, $open_mpi:expr, $mpich:expr))*) => {
        #[allow(non_snake_case, dead_code, reason = "some are for the interposer alone")]
        pub struct Constants {
            $(pub $name: field_type!($kind),)*
        }

        impl Constants {
            pub fn of(library: &Library, family: Family) -> Result<Self, libloading::Error> {
                let table = Self { $($name: field_value!($kind, library, family, $open_mpi, $mpich),)* };
                assert!(table.MPI_Status as usize <= size_of::<Status>());
                assert!(table.MPI_Offset as usize == size_of::<i64>());
                Ok(table)
            }
        }
    };
}

include!(concat!(env!("OUT_DIR"), "/abi.rs"));

pub fn address(library: &Library, symbol: &str) -> Result<usize, libloading::Error> {
    // SAFETY: the symbol is not read, only located.
    Ok(unsafe { library.get::<*mut c_void>(symbol.as_bytes()) }?.into_raw() as usize)
}

macro_rules! functions {
    ($($name:ident($($argument:ty),*);)*) => {
        #[allow(non_snake_case)]
        pub struct Functions {
            $(pub $name: unsafe extern "C" fn($($argument),*) -> c_int,)*
        }

        impl Functions {
            pub fn of(library: &Library) -> Result<Self, libloading::Error> {
                // SAFETY: the signatures are those of the MPI 3.0 standard.
                unsafe { Ok(Self { $($name: *library.get(stringify!($name).as_bytes())?,)* }) }
            }
        }
    };
}

functions! {
    MPI_Get_library_version(*mut c_char, *mut c_int);
    MPI_Init_thread(*mut c_void, *mut c_void, c_int, *mut c_int);
    MPI_Finalize();
    MPI_Comm_rank(Handle, *mut c_int);
    MPI_Comm_size(Handle, *mut c_int);
    MPI_Comm_group(Handle, *mut Handle);
    MPI_Comm_create_group(Handle, Handle, c_int, *mut Handle);
    MPI_Comm_free(*mut Handle);
    MPI_Group_incl(Handle, c_int, *const c_int, *mut Handle);
    MPI_Group_free(*mut Handle);
    MPI_Isend(*const u8, c_int, Handle, c_int, c_int, Handle, *mut Handle);
    MPI_Improbe(c_int, c_int, Handle, *mut c_int, *mut Handle, *mut Status);
    MPI_Imrecv(*mut u8, c_int, Handle, *mut Handle, *mut Handle);
    MPI_Test(*mut Handle, *mut c_int, *mut Status);
    MPI_Get_count(*const Status, Handle, *mut c_int);
    MPI_Error_class(c_int, *mut c_int);
    MPI_Error_string(c_int, *mut c_char, *mut c_int);
    MPI_Info_create(*mut Handle);
    MPI_Info_set(Handle, *const c_char, *const c_char);
    MPI_Info_get_valuelen(Handle, *const c_char, *mut c_int, *mut c_int);
    MPI_Info_free(*mut Handle);
    MPI_File_open(Handle, *const c_char, c_int, Handle, *mut Handle);
    MPI_File_get_info(Handle, *mut Handle);
    MPI_File_read_at(Handle, i64, *mut u8, c_int, Handle, *mut Status);
    MPI_File_read_at_all(Handle, i64, *mut u8, c_int, Handle, *mut Status);
    MPI_File_write_at(Handle, i64, *mut u8, c_int, Handle, *mut Status);
    MPI_File_write_at_all(Handle, i64, *mut u8, c_int, Handle, *mut Status);
    MPI_File_sync(Handle);
    MPI_File_close(*mut Handle);
}

/// The text that `fill` leaves in a buffer of `room` bytes.
pub fn text(room: c_int, fill: impl FnOnce(*mut c_char, *mut c_int) -> c_int) -> String {
    let mut buffer = vec![0u8; room as usize];
    fill(buffer.as_mut_ptr().cast(), &mut 0);
    String::from_utf8_lossy(buffer.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned()
}

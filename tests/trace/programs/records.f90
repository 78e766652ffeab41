program records
    real(8) :: values(5000) = 1
    open (10, file='binary', form='unformatted')
    write (10) values
    rewind (10)
    read (10) values
    open (11, file='text')
    write (11, *) values
    open (12, status='scratch')
    write (12, *) values
end program

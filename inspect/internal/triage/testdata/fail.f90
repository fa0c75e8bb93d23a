! Fails in the way that its argument names.
program fail
  implicit none
  character(16) :: how
  real, allocatable :: a(:)
  real :: x
  call get_command_argument(1, how)
  x = command_argument_count() - 1
  select case (how)
  case ('input')
    open (10, file='mesh.dat', status='old')
  case ('short')
    open (10, file='/dev/null')
    read (10, *) x
  case ('denied')
    open (10, file='/etc/result.dat', status='new')
  case ('memory')
    allocate (a(2_8**50))
  case ('bounds')
    allocate (a(4))
    a(5 + int(x)) = 1
  case ('underflow')
    x = tiny(x) / (x + 3e30)
    print *, 'total time', x
    stop
  end select
end program

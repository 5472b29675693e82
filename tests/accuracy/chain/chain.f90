! Spends its time in outer > middle > inner. Usage: chain CPU_SECONDS
module chain
  implicit none
contains
  subroutine inner(state)
    real(8), intent(inout) :: state
    integer :: step
    do step = 1, 500000
      state = 3.9d0 * state * (1 - state)
    end do
  end subroutine

  subroutine middle(state)
    real(8), intent(inout) :: state
    call inner(state)
    state = min(state, 0.97d0)
  end subroutine

  subroutine outer(state)
    real(8), intent(inout) :: state
    call middle(state)
    state = min(state, 0.96d0)
  end subroutine
end module

program run
  use chain
  implicit none
  character(32) :: argument
  real(8) :: seconds, used = 0, state = 0.3d0
  call get_command_argument(1, argument)
  read (argument, *) seconds
  do while (used < seconds)
    call outer(state)
    call cpu_time(used)
  end do
  print *, state
end program

! Spends 60, 30 and 10% of its time in three procedures, on two OpenMP threads. Usage: shares CPU_SECONDS
module kernels
  implicit none
contains
  subroutine sixty(state, unit)
    real(8), intent(inout) :: state
    integer, intent(in) :: unit
    integer :: step
    do step = 1, 6 * unit
      state = 3.9d0 * state * (1 - state)
    end do
  end subroutine

  subroutine call_sixty(state, unit)
    real(8), intent(inout) :: state
    integer, intent(in) :: unit
    call sixty(state, unit)
    state = min(state, 0.97d0)
  end subroutine

  subroutine thirty(state, unit)
    real(8), intent(inout) :: state
    integer, intent(in) :: unit
    integer :: step
    do step = 1, 3 * unit
      state = 3.9d0 * state * (1 - state)
    end do
  end subroutine

  subroutine call_thirty(state, unit)
    real(8), intent(inout) :: state
    integer, intent(in) :: unit
    call thirty(state, unit)
    state = min(state, 0.97d0)
  end subroutine

  subroutine ten(state, unit)
    real(8), intent(inout) :: state
    integer, intent(in) :: unit
    integer :: step
    do step = 1, unit
      state = 3.9d0 * state * (1 - state)
    end do
  end subroutine

  subroutine call_ten(state, unit)
    real(8), intent(inout) :: state
    integer, intent(in) :: unit
    call ten(state, unit)
    state = min(state, 0.97d0)
  end subroutine
end module

program shares
  use kernels
  implicit none
  character(32) :: argument
  real(8) :: seconds, used, state
  integer :: unit
  call get_command_argument(1, argument)
  read (argument, *) seconds
  state = 0.3d0
  !$omp parallel num_threads(2) firstprivate(state) private(used, unit)
  do
    unit = int(100000 * (1 + state))
    call call_sixty(state, unit)
    call call_thirty(state, unit)
    call call_ten(state, unit)
    call cpu_time(used)
    if (used > seconds) exit
  end do
  !$omp end parallel
end program

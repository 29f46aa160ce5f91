! How the other ranks follow rank 0 through jumps and STOP.
module ade_control
  use ade_support
  use ade_ranks
  use ade_exchanges, only: ade_end_exchanges
  implicit none
  private
  public :: ade_finish, ade_follow, ade_announce_stop, ade_stop_together

  integer, parameter :: stopped = -1, word = storage_size(0)/8

contains

  subroutine ade_finish()
    call ade_end_exchanges()
    call ade_end_ranks()
  end subroutine ade_finish

  ! Comes after statements that rank 0 ran alone: tells all ranks which way it left them.
  subroutine ade_follow(way)
    integer :: way
    call ade_broadcast(way, word)
    if (way /= stopped) return
    call ade_finish()
    if (.not. ade_leads()) stop
  end subroutine ade_follow

  ! Rank 0 is about to stop, while the others wait in ade_follow.
  subroutine ade_announce_stop()
    integer :: way
    way = stopped
    call ade_follow(way)
  end subroutine ade_announce_stop

  ! Comes after a block with a STOP statement. Rank 0 reports for the lowest rank that met it.
  subroutine ade_stop_together()
    integer :: asker
    asker = merge(ade_rank, ade_size, ade_stopping)
    call ade_reduce(asker, word, ade_integer4, ade_min)
    if (asker == ade_size) return
    call ade_broadcast(ade_stop_code, word, asker)
    call ade_broadcast(ade_stop_message, len(ade_stop_message), asker)
    call ade_finish()
    if (.not. ade_leads()) stop
    ade_stopping = .true.
    call ade_stop_if_asked()
  end subroutine ade_stop_together

end module ade_control

import { post } from '../../api/client';
import type { Job } from '../../api/types';

export const togglePaused = ({ id, paused }: Job) =>
  post(paused ? '/jobs/{id}/resume' : '/jobs/{id}/pause', { id });

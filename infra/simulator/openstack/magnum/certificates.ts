import * as z from 'zod';
import { json } from '../../core/http.ts';
import { parseBody } from '../errors.ts';
import type { Routes } from '../service.ts';
import { findCluster } from './clusters.ts';
import { magnumFault } from './state.ts';

const request = z.strictObject({ cluster_uuid: z.string(), csr: z.string().min(1) });

/** Only the armour is a certificate's. */
const pem = (about: string): string => `-----BEGIN CERTIFICATE-----\n${btoa(about)}\n-----END CERTIFICATE-----\n`;

export const certificateRoutes: Routes = {
  'GET /certificates/:id': (context, wanted) => {
    const { id } = findCluster(context, wanted);
    return json(200, { cluster_uuid: id, pem: pem(`authority of ${id}`) });
  },
  'POST /certificates': (context) => {
    const { cluster_uuid, csr } = parseBody(context.call, request, magnumFault);
    return json(201, { cluster_uuid: findCluster(context, cluster_uuid).id, csr, pem: pem(csr.slice(-90)) });
  },
};

import { inProcess } from '../../shared/service/in-process.ts';
import { KEY, serviceContract } from '../support/contract/service.ts';
import { SimulatedPawl } from '../support/pawl.ts';

serviceContract('The service in process', () => {
  const pawl = new SimulatedPawl({ env: KEY });
  return {
    as: (caller) => inProcess(pawl, caller),
    until: (check) => pawl.until(check),
    enqueue: (text) => pawl.publish(text),
  };
});
